#include "report/timeviews.h"

#include "format/base/parse.h"
#include "report/io.h"
#include "report/summary.h"
#include "report/times.h"

#define TASK_KEYS "comm, pid, tid, cgroup, cpu, host, run"

/* Fails unless each key of -s is in the comma list @allowed, where arg:NAME stands for fields. */
static struct error *check_keys(const struct keyset *keys, const char *view, const char *allowed)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	size_t found = 0;

	parse_list(&names, allowed);
	vec_for_each(name, &names)
		found += keyset_find(keys, *name) >= 0;
	if (strings_contain(&names, "arg:NAME"))
		vec_for_each(field, &keys->fields)
			found += starts_with((*field)->name, ARGUMENT_PREFIX);
	if (found >= keys->count)
		return NULL;
	if (!*allowed)
		return error_misuse("-s and %s cannot be used together", view);
	return error_misuse("with %s, the keys of -s are %s", view, allowed);
}

/* Reads the trace into @consumer, and prints what comes before the table of any view. */
static struct error *scan(const struct job *job, struct consumer consumer)
{
	const struct options *options = job->options;
	AUTO(notices_deinit) struct notices notices = { 0 };
	struct consumer consumers[] = { notices_consumer(&notices), consumer };

	TRY(consumers_scan(job->reader, options->threads, consumers, ARRAY_SIZE(consumers)));
	notices_print(&notices, job_begin_output(job), &options->style, job->output);
	return NULL;
}

/* After the table, where a long one does not push it off the screen. */
static void ask_for(const struct job *job, enum source_kind kind, const char *lacks)
{
	output_flush(job->output);
	trace_ask_for(trace_reader_summary(job->reader), kind, lacks);
}

void view_print_states(const struct job *job, const struct states *states)
{
	states_print(states, job->options->overhead.percent_limit, &job->options->style,
		     job->output);
	ask_for(job, SOURCE_SCHED, "times are estimated from samples, or not known");
}

void view_print_waits(const struct job *job, const struct waits *waits)
{
	waits_print(waits, job->options->overhead.percent_limit, &job->options->style, job->output);
	ask_for(job, SOURCE_SCHED,
		waits->rows.count ? "--off-cpu samples have no objects or wakers" :
				    "it holds no waits");
}

struct error *view_states(const struct job *job)
{
	struct options *options = job->options;
	AUTO(states_deinit)
	struct states states = { .keys = &options->keys, .filter = &options->reader.filter };

	TRY(check_keys(&options->keys, "--states", TASK_KEYS));
	TRY(scan(job, states_consumer(&states)));
	states_finish(&states);
	view_print_states(job, &states);
	return NULL;
}

struct error *view_waits(const struct job *job)
{
	struct options *options = job->options;
	AUTO(waits_deinit)
	struct waits waits = { .keys = &options->keys, .filter = &options->reader.filter };

	TRY(check_keys(&options->keys, "--waits", TASK_KEYS ", dso, srcline, arg:NAME"));
	TRY(scan(job, waits_consumer(&waits)));
	waits_finish(&waits, trace_reader_summary(job->reader));
	view_print_waits(job, &waits);
	return NULL;
}

struct error *view_processes(const struct job *job)
{
	struct options *options = job->options;
	AUTO(processes_deinit) struct processes processes = { .filter = &options->reader.filter };

	TRY(check_keys(&options->keys, "--processes", ""));
	TRY(scan(job, processes_consumer(&processes)));
	processes_finish(&processes);
	processes_print(&processes, options->overhead.percent_limit, &options->style, job->output);
	ask_for(job, SOURCE_SCHED,
		"arguments and statuses are missing, and CPU time is from samples");
	return NULL;
}

struct error *view_io(const struct job *job)
{
	struct options *options = job->options;
	AUTO(io_deinit)
	struct io io = { .keys = &options->keys, .filter = &options->reader.filter };

	TRY(check_keys(&options->keys, "--io", TASK_KEYS ", event, arg:NAME"));
	TRY(scan(job, io_consumer(&io)));
	io_finish(&io);
	io_print(&io, options->overhead.percent_limit, &options->style, job->output);
	ask_for(job, SOURCE_SYSCALLS, "calls and bytes are not known");
	return NULL;
}

struct error *view_summary(const struct job *job)
{
	struct options *options = job->options;
	AUTO(summary_deinit) struct summary summary;
	struct consumer consumers[SUMMARY_CONSUMERS];

	summary_init(&summary, &options->reader, consumers);
	TRY(check_keys(&options->keys, "--summary", ""));
	TRY(consumers_scan(job->reader, options->threads, consumers, SUMMARY_CONSUMERS));

	const struct trace_summary *trace = job_begin_output(job);

	summary_finish(&summary, trace);
	if (options->style.format == FORMAT_JSON)
		notices_print(&summary.notices, trace, &options->style, job->output);
	summary_print(&summary, &options->style, job->output);
	return NULL;
}
