#include "report/tui/browser.h"

#include "report/tui/screens.h"

static void screen_deinit(struct screen *screen)
{
	page_deinit(&screen->page);
	vec_deinit(&screen->toggled);
}

static void push_level(struct browser *browser, struct narrowing narrowing)
{
	struct level *level = mem_new(struct level);

	scope_init(&level->scope, browser->levels.count ? browser_widest(browser) : NULL,
		   browser->options, narrowing);
	for (enum screen_type tab = 0; tab < TABS; tab++)
		level->tabs[tab].type = tab;
	vec_push(&browser->levels, level);
}

static void close_screen(struct level *level)
{
	screen_deinit(&level->opened.items[--level->opened.count]);
}

static void pop_level(struct browser *browser)
{
	struct level *level = browser->levels.items[--browser->levels.count];

	while (level->opened.count)
		close_screen(level);
	vec_deinit(&level->opened);
	for (enum screen_type tab = 0; tab < TABS; tab++)
		screen_deinit(&level->tabs[tab]);
	scope_deinit(&level->scope);
	free(level);
}

void browser_init(struct browser *browser, const struct options *options, show_view *show)
{
	enum screen_type first = screen_type_for(options);

	*browser = (struct browser){ .options = options,
				     .show = show,
				     .span = options->span.text,
				     .by_total = options->overhead.children == CHOICE_YES,
				     .percent_limit = options->overhead.percent_limit,
				     .generation = 1 };
	push_level(browser, (struct narrowing){ 0 });
	browser_switch_tab(browser, first < TABS ? first : SCREEN_FUNCTIONS);
	if (first >= TABS)
		browser_open(browser, first, options->symbol);
}

void browser_deinit(struct browser *browser)
{
	while (browser->levels.count)
		pop_level(browser);
	vec_deinit(&browser->levels);
	intern_deinit(&browser->texts);
	buf_deinit(&browser->message);
}

struct screen *browser_screen(const struct browser *browser)
{
	struct level *level = browser_level(browser);

	return level->opened.count ? &vec_last(&level->opened) : &level->tabs[level->tab];
}

const char *browser_keep(struct browser *browser, const char *text)
{
	return intern_text(&browser->texts, intern_string(&browser->texts, text));
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	browser->message.size = 0;
	buf_puts(&browser->message, text);
}

void browser_switch_tab(struct browser *browser, enum screen_type tab)
{
	struct level *level = browser_level(browser);

	while (level->opened.count)
		close_screen(level);
	level->tab = tab;
}

void browser_open(struct browser *browser, enum screen_type type, const char *argument)
{
	const struct screen *front = browser_screen(browser);
	struct screen screen = { .type = type,
				 .argument = argument ? browser_keep(browser, argument) : NULL };

	if (front->type != type || front->argument != screen.argument)
		vec_push(&browser_level(browser)->opened, screen);
}

void browser_narrow(struct browser *browser, struct narrowing narrowing)
{
	const struct screen *front = browser_screen(browser);
	enum screen_type type = front->type, tab = browser_level(browser)->tab;
	const char *argument = front->argument;
	bool was_opened = browser_level(browser)->opened.count;

	while (!narrowing_leads_to(browser_level(browser)->scope.narrowing, narrowing))
		pop_level(browser);
	if (!narrowing_leads_to(narrowing, browser_level(browser)->scope.narrowing))
		push_level(browser, narrowing);
	if (!was_opened || browser_level(browser)->tab != tab)
		browser_switch_tab(browser, tab);
	if (was_opened)
		browser_open(browser, type, argument);
}

bool browser_go_back(struct browser *browser)
{
	struct level *level = browser_level(browser);

	if (level->opened.count)
		close_screen(level);
	else if (browser->levels.count > 1)
		pop_level(browser);
	else
		return false;
	return true;
}
