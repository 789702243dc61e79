#include "report/tui/screens.h"

#include "report/tui/commands.h"
#include "report/tui/functions.h"
#include "report/tui/terminal.h"

/* A copy of the level's options, set up for the view of @screen. It owns nothing. */
static struct options options_for(const struct browser *browser, const struct screen *screen,
				  const struct page_writer *writer)
{
	struct options options = browser_level(browser)->scope.options;

	options.action = screen_classes[screen->type].action;
	options.style = writer->style;
	options.keys = (struct keyset){ .detail = DETAIL_PEOPLE };
	options.symbol = screen->argument;
	options.overhead.percent_limit = browser->percent_limit;
	options.overhead.only_syscalls = screen->type == SCREEN_SYSCALLS;
	options.overhead.chains.layout = CHAINS_NONE;
	options.reader.filter.keeps_lives = options.action == ACTION_PROCESSES;
	options.sum = NULL;
	return options;
}

static struct error *run_view(struct browser *browser, struct options options,
			      struct page_writer *writer)
{
	enum exit_status status = EXIT_DONE;
	struct error *error = browser->show(&options, &writer->output, &status);

	keyset_deinit(&options.keys);
	browser->status = MAX(browser->status, status);
	return error;
}

static struct error *fill_spans(struct browser *browser, struct screen *screen,
				struct page_writer *writer)
{
	struct options options = options_for(browser, screen, writer);
	const char *events = screen->argument ? screen->argument : browser->span;
	AUTO(span_spec_deinit) struct span_spec spec = { 0 };

	if (!events) {
		buf_puts(&writer->output.buf,
			 "Press Enter and type what to measure, as --span takes it:\n\n"
			 "  START..END   from one event to another, such as read..write\n"
			 "  EVENT        one that has a duration, such as fsync, wait or *\n");
		return NULL;
	}
	/* The keys of --span-key belong to the span of the command line. */
	if (events != options.span.text) {
		TRY(span_spec_set_events(&spec, events));
		options.span = spec;
	}
	return run_view(browser, options, writer);
}

static struct error *fill_annotation(struct browser *browser, struct screen *screen,
				     struct page_writer *writer)
{
	struct options options = options_for(browser, screen, writer);
	AUTO(strings_deinit) struct strings events = { 0 };

	if (browser->event_name && !options.reader.filter.events.count) {
		strings_add(&events, browser->event_name);
		options.reader.filter.events = events;
	}
	return run_view(browser, options, writer);
}

static struct error *fill_help(UNUSED struct browser *browser, UNUSED struct screen *screen,
			       struct page_writer *writer)
{
	commands_describe(&writer->output.buf);
	return NULL;
}

const struct screen_class screen_classes[SCREEN_TYPES] = {
	[SCREEN_SUMMARY] = { "Summary", "Summary", "1-8 screens  T time", PAGE_TEXT,
			     .action = ACTION_SUMMARY },
	[SCREEN_FUNCTIONS] = { "Functions", "Functions",
			       "Enter callers  a annotate  o order  + chains  / search", PAGE_LIST,
			       .action = ACTION_REPORT, .fill = functions_fill_list },
	[SCREEN_THREADS] = { "Threads", "Threads", "Enter narrow to it  / search", PAGE_LIST,
			     .action = ACTION_STATES, .subject_columns = { "Tid", "Command" } },
	[SCREEN_WAITS] = { "Waits", "Waits", "Right more columns  / search", PAGE_LIST,
			   .action = ACTION_WAITS },
	[SCREEN_SPANS] = { "Spans", "Spans", "Enter choose events  / search", PAGE_TEXT,
			   .action = ACTION_SPANS, .fill = fill_spans },
	[SCREEN_SYSCALLS] = { "Syscalls", "Syscalls", "Enter slowest calls  / search", PAGE_LIST,
			      .action = ACTION_REPORT, .subject_columns = { "Syscall" } },
	[SCREEN_FILES] = { "I/O", "Files and sockets", "Right more columns  / search", PAGE_LIST,
			   .action = ACTION_IO },
	[SCREEN_PROCESSES] = { "Processes", "Processes", "Right more columns  / search",
			       PAGE_LISTING, .action = ACTION_PROCESSES },
	[SCREEN_FOCUS] = { NULL, "Callers and callees", "Enter follow  a annotate  Esc back",
			   PAGE_LIST, .action = ACTION_FOCUS, .subject_columns = { "Relation" },
			   .fill = functions_fill_focus },
	[SCREEN_ANNOTATION] = { NULL, "Annotation",
				"H hottest  Tab next  s source or code  Esc back", PAGE_LISTING,
				.action = ACTION_ANNOTATE, .fill = fill_annotation },
	[SCREEN_HEADER] = { NULL, "Header", "Esc back", PAGE_TEXT, .action = ACTION_HEADER },
	[SCREEN_HELP] = { NULL, "Keys", "Esc back", PAGE_TEXT, .action = ACTION_HELP,
			  .fill = fill_help },
};

enum screen_type screen_type_for(const struct options *options)
{
	enum screen_type type = 0;

	if (options->overhead.only_syscalls)
		return SCREEN_SYSCALLS;
	if (options->action == ACTION_REPORT)
		return SCREEN_SUMMARY;
	while (type < SCREEN_TYPES && screen_classes[type].action != options->action)
		type++;
	return type;
}

static bool is_total(const struct page *page, const struct line *line)
{
	return !strcmp(page_string(page, line->subject), "total");
}

struct error *screen_fill(struct browser *browser, struct buf *warnings)
{
	struct screen *screen = browser_screen(browser);
	const struct screen_class *class = &screen_classes[screen->type];
	struct page *page = &screen->page;
	const struct line *current = page_current(page);
	uint32_t place = current ? current->place : 0;
	struct page_writer writer;

	if (screen->type != SCREEN_HELP)
		scope_await(browser_widest(browser));
	page->kind = class->kind;
	memcpy(page->subject_columns, class->subject_columns, sizeof(page->subject_columns));
	page_writer_init(&writer, page);

	struct error *error =
		class->fill ? class->fill(browser, screen, &writer) :
			      run_view(browser, options_for(browser, screen, &writer), &writer);

	if (screen->type != SCREEN_HELP)
		terminal_collect_messages(warnings);
	if (error)
		buf_printf(warnings, "%s\n", error->message);
	page_writer_finish(&writer, buf_string(warnings));
	if (place && screen->type == SCREEN_FUNCTIONS)
		page_go_to_place(page, place);
	else if (!screen->filled && screen->type == SCREEN_FOCUS)
		page_go_to_next(page, 1, is_total);
	else if (!screen->filled && screen->type == SCREEN_ANNOTATION)
		page_go_to_next_table(page);
	screen->filled = browser->generation;
	return error;
}
