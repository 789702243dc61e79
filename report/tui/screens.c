#include "report/tui/screens.h"

#include "report/annotate/view.h"
#include "report/timeviews.h"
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
	options.reader.filter.keeps_lives = options.action == ACTION_PROCESSES;
	options.sum = NULL;
	return options;
}

static struct error *run_view(struct browser *browser, struct options options,
			      struct page_writer *writer)
{
	enum exit_status status = EXIT_DONE;

	scope_stop_reading_ahead(browser_widest(browser));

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

/* The pass for the summary has made the rows of these views too. */
static struct error *fill_from_summary(struct browser *browser, struct screen *screen,
				       struct page_writer *writer)
{
	struct options options = options_for(browser, screen, writer);
	struct pass *pass;

	TRY(scope_gather(&browser_level(browser)->scope, GATHER_SUMMARY, &pass, &browser->status));

	struct job job = { &options, pass->reader, &writer->output };

	if (screen->type == SCREEN_SUMMARY) {
		terminal_repeat_messages(&pass->warnings);
		summary_print(&pass->summary, &writer->style, &writer->output);
		return NULL;
	}
	pass_print_notices(pass, &writer->style, &writer->output);
	if (screen->type == SCREEN_THREADS)
		view_print_states(&job, &pass->summary.states);
	else if (screen->type == SCREEN_WAITS)
		view_print_waits(&job, &pass->summary.waits);
	else if (trace_has_syscalls(trace_reader_summary(pass->reader)))
		syscall_summary_print(&pass->summary.syscalls, browser->percent_limit,
				      &writer->style, &writer->output);
	else
		return error_new(NO_SYSCALLS);
	return NULL;
}

static struct error *fill_annotation(struct browser *browser, struct screen *screen,
				     struct page_writer *writer)
{
	struct options options = options_for(browser, screen, writer);
	AUTO(annotations_deinit) struct annotations found = { 0 };
	struct pass *pass;

	TRY(scope_gather(&browser_level(browser)->scope, GATHER_CODE, &pass, &browser->status));
	TRY(annotator_find(&pass->annotator, screen->argument, &found));

	struct job job = { &options, pass->reader, &writer->output };
	struct annotations of_event = { 0 }; /* copies, which own nothing */

	vec_for_each(annotation, &found)
		if (browser->event_name && !strcmp(annotation->event->name, browser->event_name))
			vec_push(&of_event, *annotation);
	terminal_repeat_messages(&pass->warnings);

	struct error *error =
		annotations_print(&job, &pass->notices, of_event.count ? &of_event : &found);

	vec_deinit(&of_event);
	return error;
}

static struct error *fill_help(UNUSED struct browser *browser, UNUSED struct screen *screen,
			       struct page_writer *writer)
{
	commands_describe(&writer->output.buf);
	return NULL;
}

const struct screen_class screen_classes[SCREEN_TYPES] = {
	[SCREEN_SUMMARY] = { "Summary", "Summary", "1-8 screens  T time", PAGE_TEXT,
			     .action = ACTION_SUMMARY, .fill = fill_from_summary },
	[SCREEN_FUNCTIONS] = { "Functions", "Functions",
			       "Enter callers  a annotate  o order  + chains  / search", PAGE_LIST,
			       .action = ACTION_REPORT, .fill = functions_fill_list },
	[SCREEN_THREADS] = { "Threads", "Threads", "Enter narrow to it  / search", PAGE_LIST,
			     .action = ACTION_STATES, .fill = fill_from_summary,
			     .subject_columns = { "Tid", "Command" } },
	[SCREEN_WAITS] = { "Waits", "Waits", "Right more columns  / search", PAGE_LIST,
			   .action = ACTION_WAITS, .fill = fill_from_summary },
	[SCREEN_SPANS] = { "Spans", "Spans", "Enter choose events  / search", PAGE_TEXT,
			   .action = ACTION_SPANS, .fill = fill_spans },
	[SCREEN_SYSCALLS] = { "Syscalls", "Syscalls", "Enter slowest calls  / search", PAGE_LIST,
			      .action = ACTION_REPORT, .fill = fill_from_summary,
			      .subject_columns = { "Syscall" } },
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

	page->kind = class->kind;
	memcpy(page->subject_columns, class->subject_columns, sizeof(page->subject_columns));
	page_writer_init(&writer, page);

	struct error *error =
		class->fill ? class->fill(browser, screen, &writer) :
			      run_view(browser, options_for(browser, screen, &writer), &writer);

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
