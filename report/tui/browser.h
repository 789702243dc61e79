/*
 * Where the user is. Each narrowing adds a level, which has a screen for each tab and a stack of
 * the screens that were opened from there. Going back drops the top screen, or else the level.
 */
#pragma once

#include "report/tui/page.h"
#include "report/tui/scope.h"
#include "report/tui/tui.h"

enum screen_type {
	SCREEN_SUMMARY,
	SCREEN_FUNCTIONS,
	SCREEN_THREADS,
	SCREEN_WAITS,
	SCREEN_SPANS,
	SCREEN_SYSCALLS,
	SCREEN_FILES,
	SCREEN_PROCESSES,
	TABS,
	SCREEN_FOCUS = TABS,
	SCREEN_ANNOTATION,
	SCREEN_HEADER,
	SCREEN_HELP,
	SCREEN_TYPES,
};

struct screen {
	enum screen_type type;
	const char *argument; /* a function or a span, interned; or NULL */
	uint64_t filled;      /* the browser's @generation when the page was filled; or 0 */
	struct page page;

	/* Of the list of functions: those whose call chains differ from @all_expanded, by place. */
	VEC(bool) toggled;
	bool all_expanded;
};

struct level {
	struct scope scope;
	struct pass *functions; /* NULL until a screen has shown them */
	enum screen_type tab;
	struct screen tabs[TABS];
	VEC(struct screen) opened;
};

struct browser {
	const struct options *options;
	show_view *show;
	VEC(struct level *) levels;
	struct intern texts;

	/* What all pages depend on. Whoever changes one increments @generation. */
	uint32_t event;		/* its position in the order of -e, from 1; 0 until one is shown */
	const char *event_name; /* interned; or NULL */
	const char *span;	/* of the tab; NULL until one is chosen */
	bool by_total;
	double percent_limit;
	uint64_t generation;

	struct buf message; /* for the last line, until the next key */
	enum exit_status status;
	bool done;
};

/* Opens the screen of the view that @options ask for, or else the summary. */
void browser_init(struct browser *browser, const struct options *options, show_view *show);
void browser_deinit(struct browser *browser);

static inline struct level *browser_level(const struct browser *browser)
{
	return vec_last(&browser->levels);
}

static inline struct scope *browser_widest(const struct browser *browser)
{
	return &browser->levels.items[0]->scope;
}

/* The one in front. It moves when another is opened. */
struct screen *browser_screen(const struct browser *browser);

/* A copy of @text that lasts as long as the browser. */
const char *browser_keep(struct browser *browser, const char *text);

PRINTF_LIKE(2, 3) void browser_say(struct browser *browser, const char *format, ...);

void browser_switch_tab(struct browser *browser, enum screen_type tab);

/* @argument may be NULL. */
void browser_open(struct browser *browser, enum screen_type type, const char *argument);

/* Shows the same screen for another part of the trace, be that narrower or wider. */
void browser_narrow(struct browser *browser, struct narrowing narrowing);

/* False if there is nothing to go back to. */
bool browser_go_back(struct browser *browser);
