#include "report/tui/commands.h"

#include <limits.h>

#include "format/base/parse.h"
#include "report/function.h"
#include "report/tui/draw.h"
#include "report/tui/functions.h"
#include "report/tui/terminal.h"

#define ANSWER_MAX 1024
#define KERNEL_MODULE "[kernel.kallsyms]"

static struct page *page_of(const struct browser *browser)
{
	return &browser_screen(browser)->page;
}

static struct narrowing narrowing_of(const struct browser *browser)
{
	return browser_level(browser)->scope.narrowing;
}

/* Asking for text. */

static void edit(struct buf *text, int key)
{
	if (key == KEY_CONTROL('U'))
		text->size = 0;
	else if (key == KEY_BACKSPACE)
		while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
			;
	else if (key >= ' ' && key <= UCHAR_MAX && text->size < ANSWER_MAX)
		buf_putc(text, key);
}

/* Lets the user edit @text. @preview, which may be NULL, sees each change. False if cancelled. */
static bool ask(struct browser *browser, const char *question, struct buf *text,
		void (*preview)(struct page *page, const char *text))
{
	for (;;) {
		AUTO_FREE char *prompt = mem_printf("%s%s", question, buf_string(text));

		draw_browser(browser, prompt);

		int key = terminal_read_key();

		if (key == '\n' || key == KEY_ESCAPE || key == ERR)
			return key == '\n';
		edit(text, key);
		if (preview)
			preview(page_of(browser), buf_string(text));
	}
}

/* Shows and frees @error, which may be NULL. Returns whether there was one. */
static bool complain(struct browser *browser, struct error *error)
{
	bool failed = error;

	if (error)
		browser_say(browser, "%s", error->message);
	error_free(error);
	return failed;
}

/* Moving about. */

static void move_vertically(struct browser *browser, int key)
{
	struct page *page = page_of(browser);
	long height = MAX((long)draw_page_height() - 1, 1), all = (long)page->shown.count;

	if (key == KEY_UP || key == KEY_DOWN)
		page_move(page, key == KEY_UP ? -1 : 1, false);
	else if (key == KEY_HOME || key == KEY_END)
		page_move(page, key == KEY_HOME ? -all : all, true);
	else
		page_move(page, key == KEY_PPAGE ? -height : height, true);
}

static void move_sideways(struct browser *browser, int key)
{
	struct page *page = page_of(browser);
	size_t step = MAX(COLS / 2, 1);

	if (key == KEY_LEFT)
		page->left -= MIN(page->left, step);
	else
		page->left += MIN(draw_overhang(page), step);
}

static void go_back(struct browser *browser, UNUSED int key)
{
	if (page_of(browser)->search.size)
		page_search(page_of(browser), "");
	else if (!browser_go_back(browser))
		browser_say(browser, "There is nothing to go back to; q quits.");
}

static void quit(struct browser *browser, UNUSED int key)
{
	enum screen_type type = browser_screen(browser)->type;

	/* As in perf, these are windows, which it closes. */
	if (type == SCREEN_ANNOTATION || type == SCREEN_HEADER || type == SCREEN_HELP)
		browser_go_back(browser);
	else
		browser->done = true;
}

static void redraw(UNUSED struct browser *browser, UNUSED int key)
{
	clearok(curscr, true);
}

static void search(struct browser *browser, UNUSED int key)
{
	AUTO_BUF struct buf text = { 0 };

	if (!ask(browser, "/", &text, page_search))
		text.size = 0;
	page_search(page_of(browser), buf_string(&text));
}

static void search_again(struct browser *browser, int key)
{
	if (!page_go_to_next(page_of(browser), key == 'n' ? 1 : -1, page_line_matches))
		browser_say(browser, "Nothing matches; / starts a search.");
}

/* Screens. */

static void switch_tab(struct browser *browser, int key)
{
	browser_switch_tab(browser, key - '1');
}

static void open_text(struct browser *browser, int key)
{
	browser_open(browser, key == 'i' ? SCREEN_HEADER : SCREEN_HELP, NULL);
}

/* The place of the function under the cursor. 0, and a message, if there is none. */
static uint32_t selected_function(struct browser *browser)
{
	const struct line *line = page_current(page_of(browser));

	if (line && line->place)
		return line->place;
	browser_say(browser, "Put the cursor on a function first; 2 lists them.");
	return 0;
}

static const struct keyset *keys_of(const struct browser *browser)
{
	return &browser_level(browser)->functions->keys;
}

static void open_function(struct browser *browser, enum screen_type type)
{
	uint32_t place = selected_function(browser);
	AUTO_FREE char *name = place ? function_full_name(keys_of(browser), place) : NULL;

	if (name)
		browser_open(browser, type, name);
}

static void annotate(struct browser *browser, UNUSED int key)
{
	open_function(browser, SCREEN_ANNOTATION);
}

static void move_by_share(struct browser *browser, int key)
{
	if (key == 'H')
		page_go_by_share(page_of(browser), 0);
	else
		page_go_to_next_table(page_of(browser));
}

static void choose_span(struct browser *browser)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO(span_spec_deinit) struct span_spec spec = { 0 };

	if (!ask(browser, "Span (START..END or EVENT): ", &text, NULL) || !text.size ||
	    complain(browser, span_spec_set_events(&spec, buf_string(&text))))
		return;
	browser->span = browser_keep(browser, buf_string(&text));
	browser->generation++;
	browser_switch_tab(browser, SCREEN_SPANS);
	page_of(browser)->top = 0;
}

/* Narrowing. */

/* What the row under the cursor is about, if the screen is of @type. Otherwise NULL. */
static const char *selected_subject(struct browser *browser, enum screen_type type)
{
	const struct line *line = page_current(page_of(browser));

	if (!line || browser_screen(browser)->type != type)
		return NULL;
	return browser_keep(browser, page_string(page_of(browser), line->subject));
}

static void narrow_to_thread(struct browser *browser, int key)
{
	struct narrowing narrowing = narrowing_of(browser);
	bool widens = narrowing.thread && key == 't';

	narrowing.thread = widens ? NULL : selected_subject(browser, SCREEN_THREADS);
	if (widens || narrowing.thread)
		browser_narrow(browser, narrowing);
	if (widens)
		return;
	browser_switch_tab(browser, narrowing.thread ? SCREEN_FUNCTIONS : SCREEN_THREADS);
	if (!narrowing.thread)
		browser_say(browser, "Choose a thread, and press Enter.");
}

static void narrow_to_module(struct browser *browser, int key)
{
	struct narrowing narrowing = narrowing_of(browser);
	const char *kernel = browser_keep(browser, KERNEL_MODULE);

	if (key == 'k') {
		narrowing.module = narrowing.module == kernel ? NULL : kernel;
	} else if (narrowing.module) {
		narrowing.module = NULL;
	} else {
		uint32_t place = selected_function(browser);

		if (!place)
			return;
		narrowing.module = browser_keep(browser, function_module(keys_of(browser), place));
	}
	browser_narrow(browser, narrowing);
}

static void narrow_to_time(struct browser *browser, UNUSED int key)
{
	struct narrowing narrowing = narrowing_of(browser);
	AUTO_BUF struct buf text = { 0 };
	struct time_window window;

	buf_puts(&text, narrowing.time ? narrowing.time : "");
	if (!ask(browser, "Time (as in +1s,+2s or -500ms,): ", &text, NULL) ||
	    (text.size && complain(browser, time_window_parse(&window, buf_string(&text)))))
		return;
	narrowing.time = text.size ? browser_keep(browser, buf_string(&text)) : NULL;
	browser_narrow(browser, narrowing);
}

static void set_limit(struct browser *browser, UNUSED int key)
{
	AUTO_BUF struct buf text = { 0 };
	double limit = 0;

	if (!ask(browser, "Hide rows below this percentage: ", &text, NULL) ||
	    (text.size &&
	     complain(browser, options_parse_percent("the limit", buf_string(&text), 100, &limit))))
		return;
	browser->percent_limit = limit;
	browser->generation++;
}

static void enter(struct browser *browser, int key)
{
	const char *syscall = selected_subject(browser, SCREEN_SYSCALLS);

	switch (browser_screen(browser)->type) {
	case SCREEN_SUMMARY:
		browser_switch_tab(browser, SCREEN_FUNCTIONS);
		break;
	case SCREEN_FUNCTIONS:
	case SCREEN_FOCUS:
		open_function(browser, SCREEN_FOCUS);
		break;
	case SCREEN_THREADS:
		narrow_to_thread(browser, key);
		break;
	case SCREEN_SPANS:
		choose_span(browser);
		break;
	default:
		if (syscall)
			browser_open(browser, SCREEN_SPANS, syscall);
	}
}

/* The list of functions. */

static void switch_event(struct browser *browser, int key)
{
	enum screen_type type = browser_screen(browser)->type;

	if (type == SCREEN_ANNOTATION)
		page_go_by_share(page_of(browser), key == '\t' ? 1 : -1);
	else if (type != SCREEN_FUNCTIONS && type != SCREEN_FOCUS)
		browser_say(browser, "Tab switches the event of functions; 1 to 8 switch screens.");
	else if (!functions_switch_event(browser, key == '\t' ? 1 : -1))
		browser_say(browser, "No other event has functions.");
	else
		page_of(browser)->cursor = page_of(browser)->top = 0;
}

static void switch_order(struct browser *browser, UNUSED int key)
{
	browser_switch_tab(browser, SCREEN_FUNCTIONS);
	browser->by_total = !browser->by_total;
	browser->generation++;
	page_of(browser)->cursor = page_of(browser)->top = 0;
}

static void fold(struct browser *browser, int key)
{
	struct screen *screen = browser_screen(browser);
	const struct line *line = page_current(&screen->page);

	if (screen->type != SCREEN_FUNCTIONS || !line) {
		browser_say(browser, "Call chains unfold in the list of functions; 2 shows it.");
		return;
	}
	if (!functions_event(browser)->runs_with_stacks) {
		browser_say(browser, "This event has no stacks; kt-record -g records them.");
		return;
	}
	if (key == 'E' || key == 'C') {
		screen->toggled.count = 0;
		screen->all_expanded = key == 'E';
	} else {
		*vec_slot(&screen->toggled, line->place) ^= true;
	}
	screen->filled = 0;
}

/* The table of keys. */

static const struct command {
	int keys[TABS];
	const char *names, *help;
	void (*run)(struct browser *browser, int key);
} commands[] = {
	{ { '1', '2', '3', '4', '5', '6', '7', '8' }, "1 to 8", "Go to a screen", switch_tab },
	{ { KEY_UP, KEY_DOWN, KEY_PPAGE, KEY_NPAGE, ' ', KEY_HOME, KEY_END },
	  "Up Down",
	  "Move; also PgUp, PgDn, Space, Home and End",
	  move_vertically },
	{ { KEY_LEFT, KEY_RIGHT },
	  "Left Right",
	  "Scroll sideways, where a line ends in >",
	  move_sideways },
	{ { '\n' },
	  "Enter",
	  "Open a function's callers and callees, a thread or a syscall",
	  enter },
	{ { KEY_ESCAPE, KEY_BACKSPACE },
	  "Esc",
	  "End the search, go back, or undo the last narrowing",
	  go_back },
	{ { '/' }, "/", "Search; a list keeps only the rows that match", search },
	{ { 'n', 'N' }, "n N", "Go to the next or the previous match", search_again },
	{ { 'o' }, "o", "Order the functions by self or by total", switch_order },
	{ { '+', 'e', 'E', 'C' },
	  "+ e E C",
	  "Unfold or fold call chains; unfold all; fold all",
	  fold },
	{ { 'a' }, "a", "Annotate the function: its source lines and instructions", annotate },
	{ { 'H', 's' },
	  "H s",
	  "Go to the hottest line; switch between source and instructions",
	  move_by_share },
	{ { '\t', KEY_BTAB },
	  "Tab",
	  "Next event, or in an annotation the next hottest line",
	  switch_event },
	{ { 't' }, "t", "Narrow to a thread, or widen again", narrow_to_thread },
	{ { 'd', 'k' },
	  "d k",
	  "Narrow to this function's module or to the kernel, or widen",
	  narrow_to_module },
	{ { 'T' }, "T", "Narrow to a range of time; an empty one widens", narrow_to_time },
	{ { 'L' }, "L", "Hide the rows below a percentage", set_limit },
	{ { 'i', '?', 'h', KEY_F(1) },
	  "i ? h F1",
	  "Show the header of the trace (i), or these keys",
	  open_text },
	{ { KEY_CONTROL('L') }, "Ctrl-L", "Draw the screen again", redraw },
	{ { 'q' }, "q", "Quit, or close an annotation or this help; Ctrl-C always quits", quit },
};

void commands_run(struct browser *browser, int key)
{
	if (key == KEY_RESIZE || !key)
		return;
	browser->message.size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(commands[i].keys); j++) {
			if (commands[i].keys[j] == key) {
				commands[i].run(browser, key);
				return;
			}
		}
	}
	browser_say(browser, "That key does nothing; ? lists those that do.");
}

void commands_describe(struct buf *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		buf_printf(out, "  %-12s%s\n", commands[i].names, commands[i].help);
}
