/*
 * The screens that show the profile of a scope: all functions, and the callers and callees of one.
 */
#pragma once

#include "report/tui/browser.h"

struct error *functions_fill_list(struct browser *browser, struct screen *screen,
				  struct page_writer *writer);
struct error *functions_fill_focus(struct browser *browser, struct screen *screen,
				   struct page_writer *writer);

/* The event whose functions a screen of this level has shown. NULL if there is none. */
const struct metric *functions_event(const struct browser *browser);

/* Goes on to the next (@step 1) or previous (-1) event that has functions. False if none has. */
bool functions_switch_event(struct browser *browser, int step);

/* After "unfold all", adds the call chains of the rows that have come into view. */
void functions_unfold_in_view(struct browser *browser, size_t height);
