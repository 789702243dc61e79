/*
 * Draws the browser: its tabs, a title, the page in front, and a last line of hints or a message.
 */
#pragma once

#include "report/tui/browser.h"

/* The lines of a page that fit on the screen. */
size_t draw_page_height(void);

/* How far the widest of the lines in view reaches beyond the right edge. */
size_t draw_overhang(const struct page *page);

/* With a @prompt, the last line has that, and the terminal's cursor after it. */
void draw_browser(struct browser *browser, const char *prompt);

/* The screen in front before it has its page. */
void draw_reading(const struct browser *browser);
