/* The types of screen, and the view that fills each. */
#pragma once

#include "report/tui/browser.h"

struct screen_class {
	const char *tab; /* its name among the tabs, or NULL */
	const char *title;
	const char *hints; /* its main keys */
	enum page_kind kind;
	enum action action;
	const char *subject_columns[SUBJECT_COLUMNS];
	/* NULL if it is enough to run the view of @action. */
	struct error *(*fill)(struct browser *browser, struct screen *screen,
			      struct page_writer *writer);
};

extern const struct screen_class screen_classes[SCREEN_TYPES];

/* The screen that stands for the view that @options ask for. SCREEN_TYPES if none does. */
enum screen_type screen_type_for(const struct options *options);

/*
 * Fills the page of the screen in front. What the view says on standard error heads the page, and
 * is added to @warnings. So does an error, which is also returned.
 */
struct error *screen_fill(struct browser *browser, struct buf *warnings);
