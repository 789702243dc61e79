#include "report/tui/draw.h"

#include "format/base/text.h"
#include "report/tui/functions.h"
#include "report/tui/screens.h"
#include "report/tui/terminal.h"

#define FIRST_PAGE_LINE 2

/* The shares, in percent, from which perf too gives a row a colour. */
#define HOT_SHARE 5.0
#define WARM_SHARE 0.5

size_t draw_page_height(void)
{
	return MAX(LINES - FIRST_PAGE_LINE - 1, 1);
}

size_t draw_overhang(const struct page *page)
{
	size_t widest = 0;

	for (size_t at = page->top; at < MIN(page->top + draw_page_height(), page->shown.count);
	     at++) {
		const struct line *line = &page->lines.items[page->shown.items[at]];

		widest = MAX(widest, text_width(bytes_of_string(page_string(page, line->text))));
	}
	return widest - MIN(widest, page->left + COLS);
}

/* For text that may hold traced names. */
static void write_plain(struct pen *pen, const char *text, attr_t attributes)
{
	AUTO_BUF struct buf plain = { 0 };

	text_plain(&plain, bytes_of_string(text));
	pen_write(pen, buf_bytes(&plain), attributes);
}

static void draw_tabs(const struct level *level)
{
	struct pen pen = { .y = 0 };

	for (enum screen_type tab = 0; tab < TABS; tab++) {
		attr_t attributes = tab == level->tab ? A_REVERSE : A_NORMAL;
		AUTO_FREE char *number = mem_printf("%u", tab + 1);

		write_plain(&pen, number, attributes | A_BOLD);
		write_plain(&pen, " ", attributes);
		write_plain(&pen, screen_classes[tab].tab, attributes);
		write_plain(&pen, COLS < 84 ? " " : "  ", A_NORMAL);
	}
}

static void describe(struct buf *out, const char *name, const char *value)
{
	if (value)
		buf_printf(out, "[%s%s] ", name, value);
}

/* The narrowing comes first, where no long name of a function can push it off the screen. */
static void draw_title(const struct browser *browser)
{
	const struct screen *screen = browser_screen(browser);
	const struct narrowing *narrowing = &browser_level(browser)->scope.narrowing;
	AUTO_BUF struct buf title = { 0 };
	struct pen pen = { .y = 1 };

	describe(&title, "thread ", narrowing->thread);
	describe(&title, "module ", narrowing->module);
	describe(&title, "time ", narrowing->time);
	if (browser->percent_limit > 0)
		buf_printf(&title, "[from %g%%] ", browser->percent_limit);
	buf_puts(&title, screen_classes[screen->type].title);
	if (screen->type == SCREEN_FUNCTIONS)
		buf_puts(&title, browser->by_total ? " by total" : " by self");
	if (screen->argument)
		buf_printf(&title, " of %s", screen->argument);
	if ((screen->type == SCREEN_FUNCTIONS || screen->type == SCREEN_FOCUS) &&
	    browser->event_name)
		buf_printf(&title, ", in '%s'", browser->event_name);
	write_plain(&pen, buf_string(&title), A_BOLD | A_UNDERLINE);
	pen_finish(&pen, A_UNDERLINE);
}

static enum ink ink_of(const struct line *line)
{
	static const enum ink inks[] = { [LINE_HEADING] = INK_HEADING,
					 [LINE_REMARK] = INK_REMARK,
					 [LINE_WARNING] = INK_WARNING };

	if (line->share >= HOT_SHARE)
		return INK_HOT;
	return line->share >= WARM_SHARE ? INK_WARM : inks[line->kind];
}

static void draw_line(const struct page *page, const struct line *line, int y)
{
	attr_t attributes = line == page_current(page) ? A_REVERSE : terminal_ink(ink_of(line));
	const char *text = page_string(page, line->text);
	struct pen pen = { y, -(long)page->left };

	for (const char *match; page_line_matches(page, line) && pen.x <= COLS &&
				(match = page_find_match(page, text));
	     text = match + page->search.size) {
		pen_write(&pen, bytes_of(text, match - text), attributes);
		pen_write(&pen, bytes_of(match, page->search.size),
			  attributes | A_BOLD | A_UNDERLINE);
	}
	pen_write(&pen, bytes_of_string(text), attributes);
	if (pen.x > COLS)
		write_plain(&(struct pen){ y, COLS - 1 }, ">", attributes | A_BOLD);
	pen_finish(&pen, attributes);
}

static void draw_page(const struct page *page)
{
	size_t height = draw_page_height();

	for (size_t i = 0; i < height && page->top + i < page->shown.count; i++) {
		const struct line *line = &page->lines.items[page->shown.items[page->top + i]];

		/* The heading of a table stays while its rows scroll. */
		if (!i && line->heading && line != page_current(page))
			line = &page->lines.items[line->heading - 1];
		draw_line(page, line, FIRST_PAGE_LINE + (int)i);
	}
}

static void clear_line(int y)
{
	pen_finish(&(struct pen){ .y = y }, A_NORMAL);
}

/* A long message takes lines from the page. */
static void draw_message(const char *text)
{
	VEC(struct bytes) pieces = { 0 };

	for (size_t length; *text; text += length + (text[length] == ' ')) {
		length = wrap_length(text, COLS);
		vec_push(&pieces, bytes_of(text, length));
	}
	for (size_t i = 0; i < pieces.count; i++) {
		struct pen pen = { .y = LINES - (int)(pieces.count - i) };

		pen_write(&pen, pieces.items[i], terminal_ink(INK_WARNING) | A_BOLD);
		pen_finish(&pen, A_NORMAL);
	}
	vec_deinit(&pieces);
}

static void draw_hints(const struct screen *screen)
{
	const struct page *page = &screen->page;
	size_t last = MIN(page->top + draw_page_height(), page->shown.count);
	AUTO_BUF struct buf hints = { 0 }, position = { 0 };
	struct pen pen = { .y = LINES - 1 };

	buf_puts(&hints, "? help  q quit  ");
	if (page->top && page->lines.items->kind == LINE_WARNING)
		buf_puts(&hints, "[warning at top]  ");
	if (page->search.size) {
		size_t count = page_count_matches(page);

		buf_printf(&hints, "Esc clear  %s/%s: %zu line%s",
			   page->kind == PAGE_LIST ? "" : "n next  ",
			   (const char *)page->search.data, count, plural(count));
	} else {
		buf_puts(&hints, screen_classes[screen->type].hints);
	}
	write_plain(&pen, buf_string(&hints), A_REVERSE);
	if (page->top || last < page->shown.count)
		buf_printf(&position, " %zu/%zu", last, page->shown.count);

	long start = MAX(pen.x, COLS - (long)position.size);

	pen_finish(&pen, A_REVERSE);
	if (start + (long)position.size <= COLS)
		pen_write(&(struct pen){ LINES - 1, start }, buf_bytes(&position), A_REVERSE);
}

/* The end of a long text is what stays in view. */
static void draw_prompt(const char *prompt)
{
	long width = (long)text_width(bytes_of_string(prompt));
	struct pen pen = { LINES - 1, MIN(0, COLS - 1 - width) };

	clear_line(pen.y);
	write_plain(&pen, prompt, A_NORMAL);
	move(pen.y, (int)MIN(pen.x, COLS - 1));
}

void draw_browser(struct browser *browser, const char *prompt)
{
	struct screen *screen = browser_screen(browser);

	page_settle(&screen->page, draw_page_height());
	functions_unfold_in_view(browser, draw_page_height());
	erase();
	draw_tabs(browser_level(browser));
	draw_title(browser);
	draw_page(&screen->page);
	if (prompt)
		draw_prompt(prompt);
	else if (browser->message.size)
		draw_message(buf_string(&browser->message));
	else
		draw_hints(screen);
	curs_set(prompt != NULL);
	refresh();
}

void draw_reading(const struct browser *browser)
{
	struct pen pen = { .y = LINES - 1 };

	erase();
	draw_tabs(browser_level(browser));
	draw_title(browser);
	draw_page(&browser_screen(browser)->page);
	write_plain(&pen, "Reading the trace...  Ctrl-C quit", A_REVERSE);
	pen_finish(&pen, A_REVERSE);
	refresh();
}
