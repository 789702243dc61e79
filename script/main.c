/* kt-script: prints the events of a trace, or converts it. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/cli/progress.h"
#include "format/cli/reading.h"
#include "script/destination.h"
#include "script/selection.h"
#include "script/syscall/settings.h"

struct script {
	struct script_options options;
	struct payloads *payloads;
	struct trace_reader *reader;
	struct destination destination;
	struct sink_setup setup;
	void *sink;
};

static void flush_while_idle(void *context)
{
	struct script *script = context;

	if (!script->sink)
		return;
	if (script->options.format->idle)
		script->options.format->idle(script->sink);
	output_flush(&script->destination.output);
}

static struct error *open_sink(struct script *script)
{
	TRY(destination_open(&script->destination, &script->options));
	script->setup = (struct sink_setup){
		.options = &script->options,
		.reader = script->reader,
		.payloads = script->payloads,
		.output = &script->destination.output,
	};
	return script->options.format->create(&script->setup, &script->sink);
}

/* Ends the run of @last, as if the trace ended there. */
static struct error *stop_early(struct script *script, const struct event *last)
{
	struct event end = { .type = EVENT_RUN_END, .flags = EVENT_SYNTHESIZED, .run = last->run };

	return script->options.format->add(script->sink, &end);
}

/* After no event was selected. If the reader's own filters are to blame, it has said so. */
static void warn_of_empty_selection(struct script *script)
{
	const struct script_options *options = &script->options;
	const struct trace_summary *summary = trace_reader_summary(script->reader);
	AUTO_BUF struct buf times = { 0 };

	if (!selection_is_of_calls(&options->payload) ||
	    (!summary->matches.selected && !filter_is_empty(&options->reading.filter)))
		return;
	trace_summary_describe_times(&times, summary);
	warner_say(&options->reading.warner, "%s%s matches nothing; %s",
		   options->payload.failed ? "--failed" : "--duration",
		   options->payload.failed && options->payload.has_duration ? " with --duration" :
									      "",
		   buf_string(&times));
}

/* Progress would stand among the lines of a terminal, or of a pager at the end of a pipe. */
static void yield_screen(struct script *script)
{
	const struct output *output = &script->destination.output;
	struct stat status;

	if (!fstat(output->fd, &status) && (isatty(output->fd) || S_ISFIFO(status.st_mode))) {
		script->options.reading.progress = NULL;
		progress_clear();
	}
}

static struct error *convert(struct script *script)
{
	const struct script_options *options = &script->options;
	struct output *output = &script->destination.output;
	uint64_t left = options->max_events;
	bool has_printed = false;
	const struct event *event;

	/* The output is not touched until the input has proved to be a trace. */
	TRY(trace_reader_next(script->reader, &event));
	TRY(open_sink(script));
	while (event) {
		if (selection_passes(options, event)) {
			TRY(options->format->add(script->sink, event));
			left -= event_is_measured(event);
			if (unlikely(!has_printed) && output->buf.size) {
				has_printed = true;
				yield_screen(script);
			}
			if (!output_drain(output))
				return output_finish(output);
		}
		if (!left) {
			TRY(stop_early(script, event));
			break;
		}
		TRY(trace_reader_next(script->reader, &event));
	}
	if (left == options->max_events)
		warn_of_empty_selection(script);
	if (options->format->finish)
		TRY(options->format->finish(script->sink, trace_reader_summary(script->reader)));
	return destination_commit(&script->destination);
}

static struct error *print_text(const char *text)
{
	struct output output = output_to(STDOUT_FILENO, "the output");

	buf_puts(&output.buf, text);
	return output_finish(&output);
}

static uint32_t source_wants(const struct script_options *options)
{
	const uint32_t fields = options->fields.samples.added | options->fields.traced.added;

	return (fields & FIELD_SRCLINE ? WANT_LINES : 0) | (options->inlines ? WANT_INLINES : 0) |
	       (options->source ? WANT_TRAILS : 0);
}

/* A format that is written event by event is of use before a pipe ends, to a person above all. */
static enum patience patience_for(const struct script_options *options)
{
	const struct sink_ops *format = options->format;

	if (format != &text_sink && format != &jsonl_sink)
		return format->idle ? WAIT_IF_EXPECTED : WAIT_ALWAYS;
	return !options->output && isatty(STDOUT_FILENO) ? WAIT_NEVER : WAIT_IF_EXPECTED;
}

static struct error *run(struct script *script, int argc, char **argv)
{
	struct script_options *options = &script->options;

	TRY(script_options_parse(options, argc, argv));
	if (options->help || options->version)
		return print_text(options->help ? script_help : "kt-script " KT_VERSION "\n");
	TRY(destination_check(options));
	TRY(trace_settings_load(&options->payload.syscalls, &options->payload));
	script->payloads = payloads_create(&options->payload);
	reading_want_source(&options->reading, source_wants(options));
	options->reading.idle = flush_while_idle;
	options->reading.idle_context = script;
	options->reading.patience = patience_for(options);
	if (options->span.text)
		TRY(reader_options_spool(&options->reading));
	TRY(trace_reader_open(&options->reading, &script->reader));

	struct error *error = convert(script);

	/* What was printed before a later input failed is still worth having. */
	if (error && script->sink && !(options->format->flags & SINK_ATOMIC))
		output_flush(&script->destination.output);
	return error;
}

static void script_deinit(struct script *script)
{
	if (script->sink)
		script->options.format->destroy(script->sink);
	destination_close(&script->destination);
	if (script->reader)
		trace_reader_close(script->reader);
	payloads_destroy(script->payloads);
	script_options_deinit(&script->options);
}

int main(int argc, char **argv)
{
	AUTO(script_deinit) struct script script = { 0 };

	/* A closed pipe and a file that is too large are then errors like any other. */
	signal(SIGPIPE, SIG_IGN);
	mem_use_huge_pages();
	signal(SIGXFSZ, SIG_IGN);

	struct error *error = run(&script, argc, argv);

	if (error)
		return reading_fail(error);
	return script.reader ? reading_conclude(trace_reader_summary(script.reader)) : EXIT_DONE;
}
