#include "report/states.h"

#include "report/times.h"

/* The events of one context in one segment. */
struct group {
	struct event example; /* without its data */
	uint64_t latest;      /* the number of its last event */
	struct state_times times;
};

struct state_tally {
	struct clocks clocks;
	uint64_t events;
	VEC(uint32_t) numbers; /* of groups, from 1, by context */
	VEC(struct group) groups;
};

/* Adding up. */

static void times_merge(struct state_times *sum, const struct state_times *more)
{
	sum->running = add_saturating(sum->running, more->running);
	sum->runnable = add_saturating(sum->runnable, more->runnable);
	sum->blocked = add_saturating(sum->blocked, more->blocked);
	sum->switches += more->switches;
	sum->preemptions += more->preemptions;
	sum->delays += more->delays;
	sum->delay_max = MAX(sum->delay_max, more->delay_max);
	sum->has_sched |= more->has_sched;
	sum->has_running |= more->has_running;
	sum->has_blocked |= more->has_blocked;
}

static void times_add_wait(struct state_times *times, struct wait wait)
{
	times->blocked = add_saturating(times->blocked, wait.blocked);
	times->runnable = add_saturating(times->runnable, wait.runnable);
	times->switches++;
	times->preemptions += wait.cause == WAIT_PREEMPTED;
	times->delays += wait.runnable > 0;
	times->delay_max = MAX(times->delay_max, wait.runnable);
}

static struct state_times *times_of(struct state_tally *tally, const struct event *event)
{
	const struct clocks *clocks = &tally->clocks;
	uint32_t *number = vec_slot(&tally->numbers, event->context);

	if (unlikely(!*number)) {
		struct state_times times = { .has_sched = clocks->sched,
					     .has_running = clocks->sched || clocks->on_cpu,
					     .has_blocked = clocks->sched || clocks->off_cpu };

		vec_push(&tally->groups, (struct group){ .example = *event, .times = times });
		*number = tally->groups.count;
	}

	struct group *group = &tally->groups.items[*number - 1];

	group->latest = ++tally->events;
	return &group->times;
}

static uint64_t less(uint64_t time, uint64_t part)
{
	return time - MIN(time, part);
}

/* A thread's states add up to the time that a dump or a rotated file covers, and no more. */
static uint64_t time_before_part(const struct event *event, const struct filter *filter)
{
	const uint64_t first = event_interval(event).first;

	if (likely(first >= event->run->start_time) || !event->run->part.recording)
		return 0;
	return less(event->run->start_time, MAX(first, filter_window(filter, event->run).first));
}

static struct wait wait_after(struct wait wait, uint64_t skipped)
{
	wait.runnable = less(wait.runnable, less(skipped, wait.blocked));
	wait.blocked = less(wait.blocked, skipped);
	return wait;
}

static void add(const void *context, void *own, const struct event *event)
{
	const struct states *states = context;
	struct state_tally *tally = own;
	const struct clocks *clocks = clocks_follow(&tally->clocks, event);

	/* Even with no time to give, a trace without --sched can list its threads. */
	if (clocks->sched && event->type != EVENT_WAIT && event->type != EVENT_RUNNING)
		return;

	struct state_times *times = times_of(tally, event);
	const uint64_t earlier = time_before_part(event, states->filter);

	if (event->type == EVENT_WAIT)
		times_add_wait(times, wait_after(wait_within(event, states->filter), earlier));
	else if (clocks_is_off_cpu(clocks, event))
		times->blocked = add_saturating(times->blocked, less(event_weight(event), earlier));
	else
		times->running = add_saturating(times->running,
						less(clocks_cpu_time(clocks, event), earlier));
}

static int compare_groups(const void *left, const void *right)
{
	return COMPARE(((const struct group *)left)->latest, ((const struct group *)right)->latest);
}

static struct state_row *row_of(struct states *states, const struct event *event)
{
	const struct task *task = event->task;
	struct keyset *keys = states->keys;
	struct row_key key = { keys->count ? keyset_origin(keys, event, NULL) : 0, 0 };
	uint64_t thread[] = { event->run->number, task->serial };
	struct bytes identity =
		keys->count ? bytes_of(&key, sizeof(key)) : bytes_of(thread, sizeof(thread));
	struct state_row *row =
		vec_slot(&states->rows, intern_add(&states->row_ids, identity, NULL) - 1);

	row->key = key;
	row->run = event->run->number;
	row->pid = task->pid;
	row->tid = task->tid;
	row->comm = keyset_text(keys, keyset_add_text(keys, task->comm));
	return row;
}

static void commit(void *context, void *own, UNUSED const struct segment *segment)
{
	struct state_tally *tally = own;

	/* In this order, the latest name of a thread comes last. */
	vec_sort(&tally->groups, compare_groups);
	vec_for_each(group, &tally->groups)
		times_merge(&row_of(context, &group->example)->times, &group->times);
	tally->groups.count = tally->numbers.count = 0;
}

static void tally_deinit(void *own)
{
	struct state_tally *tally = own;

	vec_deinit(&tally->numbers);
	vec_deinit(&tally->groups);
}

struct consumer states_consumer(struct states *states)
{
	return (struct consumer){
		.context = states,
		.traits = KIND_COUNTED | KIND_SWITCH,
		.tally_size = sizeof(struct state_tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

static uint64_t demand(const struct state_times *times)
{
	return add_saturating(times->running, times->runnable);
}

static int compare_rows(const void *left, const void *right)
{
	const struct state_row *a = left, *b = right;

	if (demand(&a->times) != demand(&b->times))
		return COMPARE(demand(&b->times), demand(&a->times));
	if (a->key.origin != b->key.origin)
		return COMPARE(a->key.origin, b->key.origin);
	return COMPARE(map_key(a->run, a->tid), map_key(b->run, b->tid));
}

void states_finish(struct states *states)
{
	vec_sort(&states->rows, compare_rows);
	vec_for_each(row, &states->rows)
		times_merge(&states->total, &row->times);
}

void states_deinit(struct states *states)
{
	vec_deinit(&states->rows);
	intern_deinit(&states->row_ids);
}

/* Printing. */

static bool has_several_runs(const struct states *states)
{
	vec_for_each(row, &states->rows)
		if (row->run != states->rows.items->run)
			return true;
	return false;
}

static void add_columns(const struct states *states, struct table *table)
{
	static const char *const figures[][2] = {
		{ "Running", "running" },     { "Runnable", "runnable" },
		{ "Blocked", "blocked" },     { "Switches", "switches" },
		{ "Preempted", "preempted" }, { "Mean delay", "delay_mean" },
		{ "Max delay", "delay_max" },
	};

	keyset_add_columns(states->keys, table);
	if (!states->keys->count) {
		table_column(table, has_several_runs(states) ? "Run" : NULL, "run", ALIGN_RIGHT);
		table_column(table, "Pid", "pid", ALIGN_RIGHT);
		table_column(table, "Tid", "tid", ALIGN_RIGHT);
		table_column(table, "Command", "comm", ALIGN_LEFT);
	}
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_column(table, figures[i][0], figures[i][1], ALIGN_RIGHT);
}

static void add_figure(struct table *table, bool known, void (*cell)(struct table *, uint64_t),
		       uint64_t value)
{
	if (known)
		cell(table, value);
	else
		table_unknown(table);
}

static void add_row(const struct states *states, const struct state_row *row, struct table *table)
{
	const struct state_times *times = &row->times;

	keyset_add_cells(states->keys, row->key, table);
	if (!states->keys->count) {
		table_number(table, row->run);
		table_signed(table, row->pid);
		table_signed(table, row->tid);
		table_text(table, row->comm);
	}
	add_figure(table, times->has_running, table_time, times->running);
	add_figure(table, times->has_sched, table_time, times->runnable);
	add_figure(table, times->has_blocked, table_time, times->blocked);
	add_figure(table, times->has_sched, table_number, times->switches);
	add_figure(table, times->has_sched, table_number, times->preemptions);
	add_figure(table, times->has_sched, table_time, times->runnable / MAX(times->delays, 1));
	add_figure(table, times->has_sched, table_time, times->delay_max);
}

void states_print(const struct states *states, double percent_limit, const struct style *style,
		  struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	const struct state_times *total = &states->total;

	add_columns(states, &table);
	vec_for_each(row, &states->rows)
		if (percent_of(demand(&row->times), demand(total)) >= percent_limit)
			add_row(states, row, &table);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"states\": ");
	if (total->has_sched)
		style_remark(style, &output->buf,
			     "All threads: %s running, %s runnable, %s blocked",
			     time_text(total->running).text, time_text(total->runnable).text,
			     time_text(total->blocked).text);
	else
		style_remark(style, &output->buf, "Estimated from samples, for lack of --sched");
	style_remark(style, &output->buf, "%s", "");
	table_print(&table, output);
}
