/* kt-report: adds up the events of a trace, or compares two sets of runs. */
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/cli/message.h"
#include "format/cli/reading.h"
#include "report/annotate/view.h"
#include "report/archive.h"
#include "report/buildids.h"
#include "report/counters.h"
#include "report/focus.h"
#include "report/gate/gate.h"
#include "report/notices.h"
#include "report/span/view.h"
#include "report/summary.h"
#include "report/timeviews.h"
#include "report/tui/tui.h"

static void print_tables(const struct job *job, const struct profile *profile,
			 struct syscall_summary *syscalls, const struct trace_summary *summary)
{
	const struct options *options = job->options;
	const struct style *style = &options->style;
	bool has_syscalls = trace_has_syscalls(summary);
	bool only_syscalls = options->overhead.only_syscalls;
	bool events = overhead_has_tables(profile, &options->overhead) ||
		      (!has_syscalls && !only_syscalls);
	/* The table by fields answers the question, and the summary would only repeat its rows. */
	bool answered = options->sum || (options->keys.fields.count && !only_syscalls);

	if (events)
		overhead_print(profile, &options->overhead, &options->reader.filter, style,
			       job->output);
	else if (style->format == FORMAT_JSON)
		buf_puts(&job->output->buf, ",\n \"events\": []");

	if (answered && style->format != FORMAT_JSON)
		return;
	if (only_syscalls && !has_syscalls)
		message(NO_SYSCALLS);
	if (events && has_syscalls && style->format == FORMAT_CSV)
		message("CSV has room for one table; --syscalls prints that of the syscalls");
	else if (has_syscalls || only_syscalls)
		syscall_summary_print(syscalls, options->overhead.percent_limit, style,
				      job->output);
}

/* The lines of the terminal that a report is for, or 0 if it is not to end with a summary. */
static size_t screen_lines(const struct style *style)
{
	struct winsize size = { 0 };

	if (style->format != FORMAT_TEXT || style->quiet || style->separator ||
	    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return 0;
	return MAX(size.ws_row, SUMMARY_MAX_LINES);
}

/* The top of a long report has scrolled away, so what stays on the screen is the summary. */
static void end_with_summary(const struct job *job, struct summary *summary, size_t screen)
{
	struct output errors = output_to(STDERR_FILENO, "standard error");

	if (!output_flush(job->output) || job->output->lines <= screen)
		return;
	summary_finish(summary, trace_reader_summary(job->reader));
	summary_print(summary, &job->options->style, &errors);
	error_free(output_finish(&errors));
}

static struct error *view_report(const struct job *job)
{
	struct options *options = job->options;
	const struct overhead_options *overhead = &options->overhead;
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(profile_deinit)
	struct profile profile = {
		.keys = &options->keys,
		.options = { .traits = filter_counted_traits(&options->reader.filter),
			     .stacks = overhead->children != CHOICE_NO || overhead->chains.layout,
			     .exact_labels = options->exact_labels,
			     .sum = options->sum },
	};
	/* Without -s, the profile takes the default keys, and syscalls take none. */
	AUTO(keyset_deinit) struct keyset no_keys = { 0 };
	AUTO(syscall_summary_deinit)
	struct syscall_summary syscalls = { .keys = options->keys.count ? &options->keys :
									  &no_keys };
	AUTO(summary_deinit) struct summary ending = { 0 };
	struct consumer consumers[3 + SUMMARY_CONSUMERS] = { notices_consumer(&notices),
							     syscall_summary_consumer(&syscalls),
							     profile_consumer(&profile) };
	size_t count = overhead->only_syscalls && !overhead->chains.layout ? 2 : 3;
	size_t screen = overhead->only_syscalls ? 0 : screen_lines(&options->style);

	if (screen) {
		summary_init(&ending, &options->reader, consumers + count);
		count += SUMMARY_CONSUMERS;
		job->output->counts_lines = true;
	}
	TRY(consumers_scan(job->reader, options->threads, consumers, count));

	const struct trace_summary *summary = job_begin_output(job);

	keyset_seal(&options->keys);
	profile_finish(&profile, summary);
	if (options->header)
		archive_print_headers(summary, &options->style, job->output);
	notices_print(&notices, summary, &options->style, job->output);
	print_tables(job, &profile, &syscalls, summary);
	if (screen)
		end_with_summary(job, &ending, screen);
	return NULL;
}

static struct error *view_headers(const struct job *job)
{
	TRY(trace_reader_skim(job->reader));
	archive_print_headers(job_begin_output(job), &job->options->style, job->output);
	return NULL;
}

static struct error *view_stats(const struct job *job)
{
	AUTO(profile_deinit)
	struct profile profile = { .keys = &job->options->keys, .options.traits = KIND_INCIDENTAL };
	struct consumer consumer = profile_consumer(&profile);

	TRY(consumers_scan(job->reader, job->options->threads, &consumer, 1));

	const struct trace_summary *summary = job_begin_output(job);

	profile_finish(&profile, summary);
	archive_print_stats(summary, &profile, &job->options->style, job->output);
	return NULL;
}

static struct error *view_buildids(const struct job *job)
{
	AUTO(buildids_deinit) struct buildids list = { 0 };
	struct consumer consumer = buildids_consumer(&list);

	TRY(consumers_scan(job->reader, job->options->threads, &consumer, 1));
	job_begin_output(job);
	buildids_print(&list, &job->options->style, job->output);
	return NULL;
}

static struct error *view_verify(const struct job *job)
{
	TRY(consumers_scan(job->reader, job->options->threads, NULL, 0));
	archive_print_verdict(job_begin_output(job), &job->options->style, job->output);
	return NULL;
}

static struct error *show(struct options *options, struct output *output, enum exit_status *status)
{
	static struct error *(*const views[])(const struct job *) = {
		[ACTION_REPORT] = view_report,	     [ACTION_HEADER] = view_headers,
		[ACTION_STATS] = view_stats,	     [ACTION_COUNTERS] = view_counters,
		[ACTION_BUILDIDS] = view_buildids,   [ACTION_VERIFY] = view_verify,
		[ACTION_SPANS] = view_spans,	     [ACTION_SUMMARY] = view_summary,
		[ACTION_STATES] = view_states,	     [ACTION_WAITS] = view_waits,
		[ACTION_PROCESSES] = view_processes, [ACTION_IO] = view_io,
		[ACTION_FOCUS] = view_focus,	     [ACTION_ANNOTATE] = view_annotate,
	};
	struct job job = { .options = options, .output = output };

	TRY(trace_reader_open(&options->reader, &job.reader));

	struct error *error = views[options->action](&job);

	if (!error) {
		if (options->style.format == FORMAT_JSON)
			buf_puts(&output->buf, "}\n");
		/* Warnings come last, where a long report does not push them off the screen. */
		output_flush(output);
		*status = reading_conclude(trace_reader_summary(job.reader));
	}
	trace_reader_close(job.reader);
	return error;
}

static struct error *act(struct options *options, struct output *output, enum exit_status *status)
{
	if (options->tui && options->action != ACTION_HELP && options->action != ACTION_VERSION)
		return tui_run(options, show, status);
	switch (options->action) {
	case ACTION_HELP:
		buf_puts(&output->buf, options_help);
		return NULL;
	case ACTION_VERSION:
		buf_puts(&output->buf, "kt-report " KT_VERSION "\n");
		return NULL;
	case ACTION_COMPARE:
		return gate_run(options, output, status);
	default:
		return show(options, output, status);
	}
}

int main(int argc, char **argv)
{
	AUTO(options_deinit) struct options options = { 0 };
	struct output output = output_to(STDOUT_FILENO, "standard output");
	enum exit_status status = EXIT_DONE;

	signal(SIGPIPE, SIG_IGN);
	mem_use_huge_pages();

	struct error *error =
		options_parse(&options, argc, argv) ?: act(&options, &output, &status);

	error = error_first(error, output_finish(&output));
	/* A reader that left early, as in "| head", must not turn a regression into a pass. */
	return (int)(error ? reading_fail(error) ?: status : status);
}
