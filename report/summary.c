/* Picks the rows of the summary from those of the other views. */
#include "report/summary.h"

#include <inttypes.h>

#include "format/base/io.h"
#include "format/cli/reading.h"
#include "report/idle.h"
#include "report/times.h"

/* With a heading and an empty line for each from the third on, these fit SUMMARY_MAX_LINES. */
static const size_t section_sizes[SECTIONS] = {
	[SECTION_RAN] = 2,     [SECTION_TIME] = 4,     [SECTION_HOTTEST] = 4,
	[SECTION_WAITS] = 3,   [SECTION_CRITICAL] = 2, [SECTION_SLOWEST] = 3,
	[SECTION_FAILING] = 2, [SECTION_MISSING] = 3,  [SECTION_NEXT] = 2,
};

/* What a next command may spend on the names of the inputs, or on the command that was run. */
#define QUOTED_MAX 44

void summary_init(struct summary *summary, struct reader_options *options,
		  struct consumer *consumers)
{
	const struct filter *filter = &options->filter;

	*summary = (struct summary){
		.options = options,
		.function_keys.detail = DETAIL_PROGRAMS,
		.states = { .keys = &summary->no_keys, .filter = filter },
		.waits = { .keys = &summary->no_keys, .filter = filter },
		.processes.filter = filter,
		.syscalls.keys = &summary->no_keys,
		.profile.keys = &summary->function_keys,
	};
	error_free(keyset_parse(&summary->function_keys, "sym,dso", &options->filter));

	struct consumer all[SUMMARY_CONSUMERS] = {
		notices_consumer(&summary->notices),
		states_consumer(&summary->states),
		waits_consumer(&summary->waits),
		processes_consumer(&summary->processes),
		syscall_summary_consumer(&summary->syscalls),
		profile_consumer(&summary->profile),
	};

	memcpy(consumers, all, sizeof(all));
}

void summary_deinit(struct summary *summary)
{
	notices_deinit(&summary->notices);
	states_deinit(&summary->states);
	waits_deinit(&summary->waits);
	processes_deinit(&summary->processes);
	syscall_summary_deinit(&summary->syscalls);
	profile_deinit(&summary->profile);
	keyset_deinit(&summary->no_keys);
	keyset_deinit(&summary->function_keys);
	vec_deinit(&summary->rows);
	arena_deinit(&summary->arena);
}

static size_t room_in(const struct summary *summary, enum summary_section section)
{
	size_t room = section_sizes[section];

	vec_for_each(row, &summary->rows)
		room -= row->section == section;
	return room;
}

/* Adds @row with a detail, unless its section is full. */
PRINTF_LIKE(3, 4)
static void add_row(struct summary *summary, struct summary_row row, const char *format, ...)
{
	va_list args;

	if (!room_in(summary, row.section))
		return;
	va_start(args, format);
	AUTO_FREE char *detail = mem_vprintf(format, args);
	va_end(args);
	row.name = arena_strdup(&summary->arena, row.name);
	row.detail = arena_strdup(&summary->arena, detail);
	vec_push(&summary->rows, row);
}

static struct summary_row remark(enum summary_section section, const char *name)
{
	return (struct summary_row){ .section = section, .name = name };
}

static struct summary_row timed(enum summary_section section, uint64_t time, const char *name)
{
	return (struct summary_row){ section, FIGURE_TIME, time, .name = name };
}

/* What ran, and for how long. */

/* The process that the recorder started, if the trace is of a command. */
static const struct process *find_command(const struct summary *summary)
{
	const struct process *top = summary->processes.longest;

	return top && top->started && !top->parent && !(top->run->flags & RUN_SYSTEM_WIDE) &&
			       filter_is_empty(&summary->options->filter) ?
		       top :
		       NULL;
}

static void quote_words(struct buf *out, const struct strings *words, size_t first)
{
	for (size_t i = first; i < words->count; i++) {
		buf_puts(out, i > first ? " " : "");
		shell_quote(out, i ? words->items[i] : path_base(words->items[i]));
	}
}

/* Without its argv, the command is the words of the recorder's from "--" or its name on. */
static void describe_command(const struct process *command, struct buf *out)
{
	const struct strings *words = &command->run->command;
	size_t first = 0;

	for (size_t i = 1; i < words->count && !first; i++)
		if (!strcmp(words->items[i - 1], "--") ||
		    (!strcmp(path_base(words->items[i]), command->comm) &&
		     *words->items[i - 1] != '-'))
			first = i;
	if (first)
		quote_words(out, words, first);
	else if (command->argv.size)
		process_command(command, out);
}

static void describe_outcome(const struct summary *summary, const struct trace_summary *trace,
			     struct buf *out)
{
	const struct process *command = find_command(summary);
	const struct run *run = trace->runs.items[0];
	size_t failed = 0;

	vec_for_each(each, &trace->runs)
		failed += (*each)->totals.exit_status > 0;
	if (trace->runs.count > 1)
		buf_printf(out, "%zu runs, of which %zu failed", trace->runs.count, failed);
	else if (run_dump_note(run))
		buf_puts(out, run_dump_note(run));
	else if (command && command->status != STATUS_UNKNOWN)
		process_outcome(command, out);
	else if (run->totals.exit_status >= 0)
		buf_printf(out, "exit %d", run->totals.exit_status);
	else
		buf_puts(out, run->ended ? "no exit status recorded" : "cut short");
}

static void add_ran(struct summary *summary, const struct trace_summary *trace)
{
	const struct process *command = find_command(summary);
	size_t processes = summary->processes.all.count, threads = 0;
	AUTO_BUF struct buf text = { 0 }, outcome = { 0 };

	if (command)
		describe_command(command, &text);
	if (!text.size)
		quote_words(&text, &trace->runs.items[0]->command, 0);
	add_row(summary, remark(SECTION_RAN, "Ran:"), "%s",
		text.size ? buf_string(&text) : NAME_UNKNOWN);
	vec_for_each(process, &summary->processes.all)
		threads += process->threads;
	describe_outcome(summary, trace, &outcome);
	add_row(summary, remark(SECTION_RAN, "Ended:"), "%s; %zu process%s, %zu thread%s",
		buf_string(&outcome), processes, processes == 1 ? "" : "es", threads,
		plural(threads));
}

static uint64_t wall_time(const struct summary *summary, const struct trace_summary *trace)
{
	const struct process *command = find_command(summary);

	/* The run also holds the moments in which the recorder started and stopped. */
	if (command && trace->runs.count == 1)
		return process_wall(command);
	return trace_time_within(trace, &summary->options->filter);
}

static void add_times(struct summary *summary, uint64_t wall)
{
	const struct state_times *total = &summary->states.total;
	const char *source = total->has_sched ? "" : ", from samples";

	add_row(summary, timed(SECTION_TIME, wall, "wall"), "%s", "");
	if (total->has_running)
		add_row(summary, timed(SECTION_TIME, total->running, "CPU"), "%.2f CPUs busy%s",
			percent_of(total->running, wall) / 100, source);
	if (total->has_sched)
		add_row(summary, timed(SECTION_TIME, total->runnable, "runnable"),
			"waiting for a CPU, at most %s at a time",
			time_text(total->delay_max).text);
	if (total->has_blocked)
		add_row(summary, timed(SECTION_TIME, total->blocked, "blocked"),
			"over all threads, %s of it idle%s",
			time_text(summary->waits.idle_time).text, source);
}

/* Where the time went. */

static int compare_functions(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;

	return a->self.period != b->self.period ? COMPARE(b->self.period, a->self.period) :
						  COMPARE(a, b);
}

static const char *key_name(const struct summary *summary, const struct row *row, size_t position)
{
	return keyset_value(&summary->function_keys, row->key, position)->name;
}

/* Returns the weight that has no symbol. */
static uint64_t add_hottest(struct summary *summary, const struct metric *metric)
{
	const struct profile *profile = &summary->profile;
	VEC(const struct row *) rows = { 0 };
	uint64_t unnamed = 0;

	summary->hot_event = metric->source->name;
	vec_for_each(row, &profile->rows)
		if (&profile->metrics.items[row->root->metric] == metric && row->self.period)
			vec_push(&rows, row);
	vec_sort(&rows, compare_functions);
	vec_for_each(row, &rows) {
		const char *name = key_name(summary, *row, 0);

		if (!strcmp(name, NAME_UNKNOWN))
			unnamed = add_saturating(unnamed, (*row)->self.period);
		add_row(summary,
			(struct summary_row){ SECTION_HOTTEST, FIGURE_SHARE, (*row)->self.period,
					      metric->total.period, .name = name },
			"in %s", key_name(summary, *row, 1));
	}
	vec_deinit(&rows);
	return unnamed;
}

static void add_waits(struct summary *summary)
{
	vec_for_each(row, &summary->waits.rows) {
		AUTO_BUF struct buf what = { 0 }, where = { 0 }, ending = { 0 };

		if (!room_in(summary, SECTION_WAITS))
			break;
		wait_row_what(row, &what);
		wait_row_where(row, &where);
		wait_row_ending(row, &ending);
		add_row(summary, timed(SECTION_WAITS, row->time, buf_string(&what)), "%s%s%s%s",
			buf_string(&where), where.size && ending.size ? "  " : "",
			buf_string(&ending), row->sleeper.idle ? "  (idle)" : "");
	}
}

/* Whether a tree of processes, and not one process, is what took the time. */
static bool is_build(const struct summary *summary)
{
	const struct process *top = summary->processes.longest;

	return top && top->critical_time < process_wall(top) / 2;
}

static void add_critical_path(struct summary *summary)
{
	const struct process *steps[SUMMARY_MAX_LINES];
	size_t count = processes_critical_steps(&summary->processes, steps,
						section_sizes[SECTION_CRITICAL]);

	for (size_t i = 0; i < count; i++) {
		AUTO_BUF struct buf text = { 0 };

		process_describe_step(&summary->processes, steps[i], &text);
		add_row(summary, timed(SECTION_CRITICAL, steps[i]->critical_time, steps[i]->comm),
			"%s", buf_string(&text));
	}
}

static int compare_call_times(const void *left, const void *right)
{
	const struct call_row *a = left, *b = right;

	return a->totals.time != b->totals.time ? COMPARE(b->totals.time, a->totals.time) :
						  strcmp(a->name, b->name);
}

static int compare_call_errors(const void *left, const void *right)
{
	const struct call_row *a = left, *b = right;

	return a->totals.errors != b->totals.errors ? COMPARE(b->totals.errors, a->totals.errors) :
						      strcmp(a->name, b->name);
}

static void add_slowest_calls(struct summary *summary)
{
	vec_sort(&summary->syscalls.rows, compare_call_times);
	vec_for_each(row, &summary->syscalls.rows) {
		const struct call_totals *totals = &row->totals;

		/* The waits above say more of these, and they would hide all others. */
		if (summary->states.total.has_sched && syscall_only_waits(row->name))
			continue;
		add_row(summary, timed(SECTION_SLOWEST, totals->time, row->name),
			"%" PRIu64 " call%s%s%s", totals->calls, plural(totals->calls),
			totals->latencies.count > 1 ? ", the longest " : "",
			totals->latencies.count > 1 ? time_text(totals->latencies.greatest).text :
						      "");
	}
}

static void add_failing_calls(struct summary *summary)
{
	vec_sort(&summary->syscalls.rows, compare_call_errors);
	vec_for_each(row, &summary->syscalls.rows) {
		const struct failure *most = NULL;

		vec_for_each(failure, &row->totals.failures)
			if (!most || failure->count > most->count)
				most = failure;
		if (!most)
			break;
		add_row(summary,
			(struct summary_row){ SECTION_FAILING, FIGURE_COUNT, row->totals.errors,
					      .name = row->name },
			"of %" PRIu64 " call%s, %swith %s", row->totals.calls,
			plural(row->totals.calls),
			row->totals.failures.count > 1 ? "most often " : "", most->name);
	}
}

/* What is missing. The worst comes first. */

static void list_unrecorded(const struct trace_summary *trace, const struct metric *hot,
			    struct strings *missing)
{
	AUTO(strings_deinit) struct strings parts = { 0 };

	if (hot && !hot->runs_with_stacks)
		strings_add(&parts, "callers (-g)");
	if (!trace_has_source(trace, SOURCE_SCHED))
		strings_add(&parts, "waits and wakers (--sched)");
	if (!trace_has_source(trace, SOURCE_SYSCALLS))
		strings_add(&parts, "syscalls (--syscalls)");
	if (hot && hot->source->flags & SOURCE_USER_ONLY)
		strings_add(&parts, "the kernel (root)");

	AUTO_FREE char *list = strings_join(&parts, ", ");

	if (parts.count)
		vec_push(missing, mem_printf("not recorded: %s", list));
}

/* Why a dump was made is no shortcoming of it. */
static void list_notes(const struct summary *summary, const struct trace_summary *trace,
		       struct strings *missing)
{
	AUTO(strings_deinit) struct strings notes = { 0 };

	notices_list_notes(&summary->notices, trace, &notes);
	vec_for_each(note, &notes)
		if (!starts_with(*note, NOTE_DUMP))
			strings_add(missing, *note);
}

static void add_missing(struct summary *summary, const struct trace_summary *trace,
			const struct metric *hot, uint64_t unnamed)
{
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(trace);
	AUTO(strings_deinit) struct strings missing = { 0 };

	if (!trace_is_complete(trace))
		strings_add(&missing, "the trace was cut short or damaged; --verify says where");
	shortfall_explain(&shortfall, &missing);
	if (trace_paused_time(trace))
		vec_push(&missing, mem_printf("%s in which the recording was paused",
					      time_text(trace_paused_time(trace)).text));
	list_unrecorded(trace, hot, &missing);

	double cut =
		hot ? percent_of(hot->total.samples - hot->cuts[CUT_NONE], hot->total.samples) : 0;

	if (hot && percent_of(unnamed, hot->total.period) >= 5)
		vec_push(&missing,
			 mem_printf(
				 "names for %.0f%% of '%s'; install debug symbols and record again",
				 percent_of(unnamed, hot->total.period), hot->source->name));
	if (cut >= 5)
		vec_push(&missing, mem_printf("the outer frames of %.0f%% of the stacks", cut));
	list_notes(summary, trace, &missing);
	for (size_t i = 0; i < missing.count; i++) {
		size_t left = missing.count - i - 1;

		if (room_in(summary, SECTION_MISSING) == 1 && left)
			add_row(summary, remark(SECTION_MISSING, ""), "(+%zu more) %s", left,
				missing.items[i]);
		else
			add_row(summary, remark(SECTION_MISSING, ""), "%s", missing.items[i]);
	}
}

/* The next command. */

static void suggest(struct summary *summary, const char *program, const char *options,
		    const char *purpose)
{
	const struct strings *paths = &summary->options->paths;
	AUTO_BUF struct buf inputs = { 0 };

	vec_for_each(path, paths) {
		if (paths->count == 1 && !strcmp(*path, DEFAULT_TRACE))
			break;
		buf_puts(&inputs, " -i ");
		shell_quote(&inputs, *path);
	}

	AUTO_FREE char *line =
		mem_printf("%s%s %s", program,
			   inputs.size > QUOTED_MAX ? " -i FILE" : buf_string(&inputs), options);

	add_row(summary, remark(SECTION_NEXT, line), "# %s", purpose);
}

static void suggest_recording(struct summary *summary)
{
	const struct process *command = find_command(summary), *top = summary->processes.longest;
	AUTO_BUF struct buf words = { 0 }, line = { 0 };

	if (command)
		describe_command(command, &words);
	buf_puts(&line, "kt-record --full ");
	if (words.size && words.size <= QUOTED_MAX)
		buf_printf(&line, "-- %s", buf_string(&words));
	else if (top && (top->started || top->run->flags & RUN_IMPORTED) &&
		 !(top->run->flags & RUN_SYSTEM_WIDE))
		buf_puts(&line, "-- COMMAND");
	else
		buf_puts(&line, "-p PID");
	add_row(summary, remark(SECTION_NEXT, buf_string(&line)), "# record what it waits for");
}

static void add_next(struct summary *summary, const struct trace_summary *trace,
		     const struct metric *hot, uint64_t wall)
{
	const struct state_times *total = &summary->states.total;
	const struct wait_row *wait = summary->waits.rows.count ? summary->waits.rows.items : NULL;
	bool busy = total->running > wall / 4 * 3;
	bool held_up = wait && wait->leads && wait->time > total->running / 4;

	if (is_build(summary))
		suggest(summary, "kt-report", "--processes", "each step, and the critical path");
	if (!total->has_sched && !busy)
		suggest_recording(summary);
	if (wait && (held_up || !busy))
		suggest(summary, "kt-report", "--waits", "every wait, and who ended it");
	if (held_up && !strcmp(wait->sleeper.cause, wait_cause_name(WAIT_DISK)))
		suggest(summary, "kt-report", "--io", "the time of each file");
	if (hot && hot->runs_with_stacks)
		suggest(summary, "kt-script", "--format flamegraph -o flame.html", "callers");
	else if (hot)
		suggest(summary, "kt-report", "--percent-limit 1", "more functions");
	if (trace_has_source(trace, SOURCE_SYSCALLS))
		suggest(summary, "kt-report", "--syscalls", "every syscall");
	if (room_in(summary, SECTION_NEXT) == section_sizes[SECTION_NEXT])
		suggest(summary, "kt-report", "--stats", "what the trace holds");
}

void summary_finish(struct summary *summary, const struct trace_summary *trace)
{
	states_finish(&summary->states);
	waits_finish(&summary->waits, trace);
	processes_finish(&summary->processes);
	profile_finish(&summary->profile, trace);

	const struct metric *hot = profile_main_metric(&summary->profile);
	uint64_t wall = wall_time(summary, trace);

	if (trace->runs.count)
		add_ran(summary, trace);
	add_times(summary, wall);

	uint64_t unnamed = hot ? add_hottest(summary, hot) : 0;

	add_waits(summary);
	if (is_build(summary))
		add_critical_path(summary);
	add_slowest_calls(summary);
	add_failing_calls(summary);
	add_missing(summary, trace, hot, unnamed);
	add_next(summary, trace, hot, wall);
}
