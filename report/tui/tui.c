#include "report/tui/tui.h"

#include <fcntl.h>

#include "format/base/io.h"
#include "report/tui/commands.h"
#include "report/tui/draw.h"
#include "report/tui/screens.h"
#include "report/tui/terminal.h"

/* Few enough to leave descriptors for all else. */
#define INPUTS_HELD_MAX 256

/*
 * The trace is read many times, and must stay the same: a pipe is copied, and a file is held open,
 * since the next recording may take its name.
 */
static struct error *hold_inputs(struct reader_options *inputs)
{
	TRY(reader_options_spool(inputs));
	for (size_t i = 0; i < MIN(inputs->paths.count, INPUTS_HELD_MAX); i++)
		if (inputs->spools.items[i] < 0)
			inputs->spools.items[i] =
				file_open_regular(AT_FDCWD, inputs->paths.items[i], 0);
	return NULL;
}

static struct error *fill(struct browser *browser, struct buf *warnings)
{
	if (browser_screen(browser)->filled == browser->generation)
		return NULL;
	draw_reading(browser);
	return screen_fill(browser, warnings);
}

/* An error of the first screen ends the browser. One of a later screen is shown in its place. */
static struct error *browse(struct browser *browser, struct buf *first_warnings)
{
	TRY(fill(browser, first_warnings));
	while (!browser->done) {
		AUTO_BUF struct buf warnings = { 0 };

		error_free(fill(browser, &warnings));
		draw_browser(browser, NULL);
		scope_read_ahead(&browser_level(browser)->scope);

		int key = terminal_read_key();

		if (key == ERR)
			return error_new("the terminal has closed");
		commands_run(browser, key);
	}
	return NULL;
}

struct error *tui_run(struct options *options, show_view *show, enum exit_status *status)
{
	AUTO(browser_deinit) struct browser browser = { 0 };
	AUTO_BUF struct buf warnings = { 0 };

	if (screen_type_for(options) == SCREEN_TYPES)
		return error_misuse("--tui has no screen for that view");
	TRY(terminal_check());
	TRY(hold_inputs(&options->reader));
	TRY(terminal_take());
	browser_init(&browser, options, show);

	struct error *error = browse(&browser, &warnings);

	terminal_release();
	*status = browser.status;
	/* An exit status for damage needs its reason, which went with the screen. */
	if (!error && browser.status)
		terminal_repeat_messages(&warnings);
	return error;
}
