/* Whether all the runs recorded the same thing. If not, either side may look the cheaper. */
#include "format/base/io.h"
#include "format/model/note.h"
#include "report/gate/comparison.h"
#include "report/times.h"

/* A difference in recorded time that is a smaller share of it than this is passed over. */
#define PAUSE_TOLERATED 0.01
#define LENGTH_TOLERATED 0.05

typedef void describe_run(const struct comparison *comparison, const struct run *run,
			  struct buf *out);

/* Adds a line unless every run of both sides has the same description. */
static bool find_difference(const struct comparison *comparison, struct strings *lines,
			    const char *name, describe_run *describe)
{
	AUTO_FREE char *first = NULL;

	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(run, &comparison->sides[side].summary->runs) {
			AUTO_BUF struct buf text = { 0 };

			describe(comparison, *run, &text);
			if (!first)
				first = mem_strdup(buf_string(&text));
			if (!strcmp(first, buf_string(&text)))
				continue;
			lines_add(lines, "the runs differ in %s: '%s' and '%s'", name, first,
				  buf_string(&text));
			return true;
		}
	}
	return false;
}

static void describe_cpu(UNUSED const struct comparison *comparison, const struct run *run,
			 struct buf *out)
{
	buf_puts(out, run->cpu_model);
}

static void describe_kernel(UNUSED const struct comparison *comparison, const struct run *run,
			    struct buf *out)
{
	buf_puts(out, run->kernel);
}

/* The time that recording takes is a part of what it measures. */
static void describe_recorder(UNUSED const struct comparison *comparison, const struct run *run,
			      struct buf *out)
{
	bool stacks = false;

	vec_for_each(source, &run->sources)
		stacks |= source->flags & SOURCE_STACKS;
	buf_puts(out, run->flags & RUN_IMPORTED ? "perf" : "kt-record");
	buf_puts(out, stacks ? " -g" : "");
}

/* A filter or a sum finds nothing in an event that lacks its name or its payload. */
static void describe_content(const struct filter *filter, const struct run *run, struct buf *out)
{
	if (run->flags & RUN_NO_PAYLOAD && (filter->where.root || filter->fields.count))
		buf_puts(out, ", without payloads");
	if (!(run->flags & RUN_SYNTH_TASK) && (filter->where.root || filter_selects_tasks(filter)))
		buf_puts(out, ", without the names of running tasks");
	if (!(run->flags & RUN_SYNTH_MMAP) && filter->dsos.count)
		buf_puts(out, ", without the mappings of running tasks");
	if (!(run->flags & RUN_SYNTH_CGROUP) && (filter->where.root || filter->cgroups.count))
		buf_puts(out, ", without the names of cgroups");
}

static void describe_scope(const struct comparison *comparison, const struct run *run,
			   struct buf *out)
{
	const struct filter *filter = comparison->options.filter;

	buf_puts(out, run->flags & RUN_SYSTEM_WIDE ? "system-wide" : "chosen tasks");
	buf_puts(out, run->flags & RUN_FILTERED ? ", cut by a filter" : "");
	buf_puts(out, run->pauses.count ? ", paused" : "");
	if (run->pairing.id && run->pairing.mode == PAIR_TOGETHER)
		buf_puts(out, ", sharing its CPUs with another build");
	describe_content(filter, run, out);
	vec_for_each(source, &run->sources)
		if (source->flags & SOURCE_USER_ONLY &&
		    filter_passes_event_name(filter, source->name))
			buf_printf(out, ", %s without the kernel, which needs root or CAP_PERFMON",
				   source->name);
	vec_for_each(note, &run->notes)
		if (note_effect(*note) == NOTE_NARROWS)
			buf_printf(out, ", %s", *note);
}

static struct time_range run_extent(const struct run *run)
{
	return (struct time_range){ run->start_time, MAX(run->start_time, run->totals.end_time) };
}

static struct series measure_runs(const struct comparison *comparison, enum side side,
				  uint64_t (*measure)(const struct run *, struct time_range))
{
	const struct trace_summary *summary = comparison->sides[side].summary;
	AUTO_FREE double *times = mem_zalloc(summary->runs.count + 1, sizeof(*times));

	for (size_t i = 0; i < summary->runs.count; i++)
		times[i] =
			(double)measure(summary->runs.items[i], run_extent(summary->runs.items[i]));
	return series_of(times, summary->runs.count, 0);
}

/* Adds a doubt if the sides differ in a time by more than @tolerated, and by more than chance. */
static bool find_unequal_times(struct comparison *comparison,
			       uint64_t (*measure)(const struct run *, struct time_range),
			       double tolerated, const char *what)
{
	const struct series sides[SIDES] = { measure_runs(comparison, SIDE_BASELINE, measure),
					     measure_runs(comparison, SIDE_NEW, measure) };
	const struct estimate estimate = estimate_change(sides);
	double active = measure_runs(comparison, SIDE_BASELINE, run_active_time).mean;

	if (fabs(estimate.delta) <= tolerated * active ||
	    (estimate.delta_low < 0 && estimate.delta_high > 0))
		return false;
	lines_add(&comparison->doubts,
		  "the runs differ in %s: %s in the baseline, %s in the new runs", what,
		  time_text((uint64_t)sides[SIDE_BASELINE].mean).text,
		  time_text((uint64_t)sides[SIDE_NEW].mean).text);
	return true;
}

/* As in `-p PID -- sleep 10`. A command that was itself the target has counters, since 1.1. */
static bool is_timed_by_sleep(const struct run *run)
{
	const struct strings *words = &run->command;

	if (words->count < 2 || strcmp(path_base(words->items[words->count - 2]), "sleep") != 0)
		return false;
	return run->flags & RUN_SYSTEM_WIDE || (run->minor && !run->totals.counter_count);
}

/* Whether whoever recorded some run chose its length, and not a command with work to do. */
static bool has_open_ended_run(const struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++)
		vec_for_each(run, &comparison->sides[side].summary->runs)
			if ((*run)->ended && !((*run)->flags & RUN_IMPORTED) &&
			    ((*run)->totals.exit_status < 0 || is_timed_by_sleep(*run)))
				return true;
	return false;
}

static bool find_unequal_scope(struct comparison *comparison)
{
	if (find_difference(comparison, &comparison->doubts, "scope", describe_scope) ||
	    find_unequal_times(comparison, run_paused_time, PAUSE_TOLERATED, "the time paused"))
		return true;
	return has_open_ended_run(comparison) &&
	       !time_window_is_set(&comparison->options.filter->time) &&
	       find_unequal_times(comparison, run_active_time, LENGTH_TOLERATED,
				  "how long they recorded");
}

void comparison_check_scope(struct comparison *comparison)
{
	const struct trace_summary *new = comparison->sides[SIDE_NEW].summary;

	find_difference(comparison, &comparison->warnings, "CPU model", describe_cpu);
	find_difference(comparison, &comparison->warnings, "kernel", describe_kernel);
	find_difference(comparison, &comparison->warnings, "the cost of recording",
			describe_recorder);
	if (find_unequal_scope(comparison)) {
		comparison->unfair = true;
		return;
	}
	if (!new->runs.count)
		return;

	const struct run *run = new->runs.items[0];

	if (run->flags & RUN_FILTERED)
		lines_add(&comparison->warnings,
			  "both sides were cut by a filter, which must have been the same one");
	if (run->pauses.count)
		lines_add(&comparison->warnings,
			  "both sides were paused, and the events of that time are not compared");
}
