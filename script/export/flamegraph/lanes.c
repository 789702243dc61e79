#include "script/export/flamegraph/lanes.h"

#include "format/base/json.h"
#include "script/export/flamegraph/data.h"

/* page/timeline/cells.js has these two lists too. */
enum track {
	/* The item of these is a sum of the call tree. */
	TRACK_EVENT,
	TRACK_SYSCALL, /* the detail is 1 if it never returned */
	TRACK_CALL,    /* likewise */
	TRACK_WAIT,    /* it weighs its time within a range */
	/* The item of the rest is a label. */
	TRACK_RUNNING,
	TRACK_RUNNABLE, /* the detail is 1 plus the thread that took the CPU, or 0 */
	TRACK_BLOCKED,	/* the detail is 1 plus the thread that woke it, or 0 */
	TRACK_SPAN,
};

enum column {
	COLUMN_THREAD,
	COLUMN_TRACK,
	COLUMN_ITEM,
	COLUMN_FIRST,
	COLUMN_SLOTS, /* from the first to the last */
	COLUMN_DETAIL,
	COLUMN_COUNT,
	COLUMN_WEIGHT,
	COLUMN_LEAD,
	COLUMN_DURATION,
	COLUMNS,
};

/* About as many as one thread has series of states. */
#define CELLS_OF_A_THREAD 8

int64_t lanes_time(const struct run *run, uint64_t time)
{
	if (time < run->start_time)
		return -(int64_t)MIN(run->start_time - time, BUCKETS_TIME_MOST);
	return (int64_t)MIN(time - run->start_time, BUCKETS_TIME_MOST);
}

/* The part of @event that lies within --time. */
static struct time_range time_within(struct lanes *lanes, const struct event *event)
{
	struct time_range time = event_interval(event);

	if (likely(!event->clipped))
		return time;
	if (lanes->run != event->run) {
		lanes->run = event->run;
		lanes->window = filter_window(&lanes->options->reading.filter, event->run);
	}
	time.first = MIN(MAX(time.first, lanes->window.first), time.last);
	time.last = MAX(MIN(time.last, lanes->window.last), time.first);
	return time;
}

static void add(struct lanes *lanes, const struct run *run, struct time_range time,
		struct bucket_event *entry)
{
	entry->first = lanes_time(run, time.first);
	entry->last = lanes_time(run, time.last);
	buckets_add(&lanes->buckets, entry);
}

static enum track track_of(const struct lanes *lanes, const struct event *event)
{
	if (event_is(event, KIND_CALL))
		return TRACK_SYSCALL;
	if (event_is(event, KIND_FUNCTION))
		return TRACK_CALL;
	return event_weighs_time(event) && !lanes->options->by_samples ? TRACK_WAIT : TRACK_EVENT;
}

void lanes_add_counted(struct lanes *lanes, const struct event *event, uint32_t sum,
		       uint64_t weight)
{
	struct bucket_event entry = {
		.series = { page_threads_of_event(lanes->threads, event), track_of(lanes, event),
			    sum },
		.weight = weight,
		.detail = !!(event->flags & EVENT_UNFINISHED),
	};

	lanes->buckets.allowance = MAX(lanes->buckets.allowance,
				       sum + CELLS_OF_A_THREAD * lanes->threads->names.count);
	add(lanes, event->run, time_within(lanes, event), &entry);
}

/* @peer may be NULL. */
static void add_state(struct lanes *lanes, const struct event *event, enum track track,
		      const char *label, struct time_range time, const struct task *peer)
{
	struct bucket_event entry = { .series = { page_threads_of_event(lanes->threads, event),
						  track,
						  intern_string(&lanes->labels, label) - 1 } };

	if (time.first == time.last)
		return;
	if (peer)
		entry.detail = 1 + (int32_t)page_threads_of_task(lanes->threads, event->run, peer);
	add(lanes, event->run, time, &entry);
}

static void add_wait(struct lanes *lanes, const struct event *event, struct time_range time)
{
	struct wait wait = wait_within(event, &lanes->options->reading.filter);
	uint64_t woken = add_saturating(time.first, wait.blocked);
	bool preempted = wait.cause == WAIT_PREEMPTED;
	bool held_back = preempted || wait.cause == WAIT_THROTTLED;
	/* The wake-up may lie beyond --time. */
	bool shows_waker = wait.runnable || time.last == event_interval(event).last;
	const char *cause = wait.cause == WAIT_OTHER ? "" : wait_cause_name(wait.cause);

	add_state(lanes, event, TRACK_BLOCKED, cause, (struct time_range){ time.first, woken },
		  shows_waker && !preempted ? event->peer.task : NULL);
	add_state(lanes, event, TRACK_RUNNABLE, held_back ? cause : "",
		  (struct time_range){ woken, add_saturating(woken, wait.runnable) },
		  preempted ? event->peer.task : NULL);
}

void lanes_add_states(struct lanes *lanes, const struct event *event)
{
	if (event->type == EVENT_WAIT)
		add_wait(lanes, event, time_within(lanes, event));
	else if (event->type == EVENT_RUNNING)
		add_state(lanes, event, TRACK_RUNNING, "", time_within(lanes, event), NULL);
	else if (clocks_is_off_cpu(clocks_follow(&lanes->clocks, event), event))
		add_state(lanes, event, TRACK_BLOCKED, "", time_within(lanes, event), NULL);
}

void lanes_add_span(struct lanes *lanes, const struct span *span, const char *name)
{
	const struct event *event = &span->event;
	struct bucket_event entry = {
		.series = { page_threads_of_task(lanes->threads, event->run, event->task),
			    TRACK_SPAN, intern_string(&lanes->labels, name) - 1 },
	};

	add(lanes, event->run, event_interval(event), &entry);
}

static int compare_cells(const void *left, const void *right)
{
	const struct cell_key *a = left, *b = right;

	if (a->series.thread != b->series.thread)
		return COMPARE(a->series.thread, b->series.thread);
	if (a->series.track != b->series.track)
		return COMPARE(a->series.track, b->series.track);
	if (a->first != b->first)
		return COMPARE(a->first, b->first);
	if (a->last != b->last)
		return COMPARE(b->last, a->last);
	return COMPARE(a->series.item, b->series.item);
}

/* What the page has no use for is 0, which takes no room. */
static int64_t cell_value(const void *context, size_t row, unsigned column)
{
	const struct cell *cell = (const struct cell *)context + row;
	const struct cell_key *key = &cell->key;
	bool placed = cell->duration && (cell->count == 1 || key->first != key->last);
	const int64_t values[COLUMNS] = {
		[COLUMN_THREAD] = key->series.thread,
		[COLUMN_TRACK] = key->series.track,
		[COLUMN_ITEM] = key->series.item,
		[COLUMN_FIRST] = key->first,
		[COLUMN_SLOTS] = key->last - key->first,
		[COLUMN_DETAIL] = cell->detail,
		[COLUMN_COUNT] = data_sum(cell->count),
		[COLUMN_WEIGHT] = key->series.track == TRACK_WAIT ? 0 : data_sum(cell->weight),
		[COLUMN_LEAD] = placed ? data_sum(cell->lead) : 0,
		[COLUMN_DURATION] = data_sum(cell->duration),
	};

	return values[column];
}

void lanes_put(struct lanes *lanes, const uint32_t *sum_rows, struct output *output)
{
	struct buckets *buckets = &lanes->buckets;
	struct buf *out = &output->buf;

	id_table_deinit(&buckets->index);
	vec_for_each(cell, &buckets->cells)
		if (cell->key.series.track <= TRACK_WAIT)
			cell->key.series.item = sum_rows[cell->key.series.item];
	vec_sort(&buckets->cells, compare_cells);
	buf_puts(json_key(out, "timeline"), "{\"width\":");
	buf_signed(out, buckets->width);
	json_signed(out, "first", buckets->first);
	json_signed(out, "last", buckets->last);
	data_put_interned(output, "labels", &lanes->labels);
	data_put_table(output, &(struct packed_table){
				       .key = "cells",
				       .rows = buckets->cells.count,
				       .columns = COLUMNS,
				       .differenced = 1 << COLUMN_THREAD | 1 << COLUMN_ITEM |
						      1 << COLUMN_FIRST,
				       .value = cell_value,
				       .context = buckets->cells.items,
			       });
}

void lanes_deinit(struct lanes *lanes)
{
	buckets_deinit(&lanes->buckets);
	intern_deinit(&lanes->labels);
}
