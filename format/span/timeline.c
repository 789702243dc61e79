#include "format/span/timeline.h"

#include "format/span/clocks.h"

void timeline_deinit(struct timeline *timeline)
{
	vec_for_each(threads, &timeline->runs) {
		map_for_each(entry, threads) {
			struct thread_history *history = entry->pointer;

			vec_deinit(&history->slices);
			vec_deinit(&history->samples);
			free(history);
		}
		map_deinit(threads);
	}
	vec_deinit(&timeline->runs);
	keeper_deinit(&timeline->keeper);
	own_chains_deinit(&timeline->chains);
	intern_deinit(&timeline->objects);
}

bool run_has_thread_states(const struct run *run)
{
	return run_has_source(run, SOURCE_SCHED);
}

bool event_is_off_cpu(const struct event *event)
{
	return event->type == EVENT_WAIT ||
	       (event->parts & PART_PRECEDES && !run_has_thread_states(event->run));
}

static struct thread_history *history_of(struct timeline *timeline, const struct event *event)
{
	struct map *threads = vec_slot(&timeline->runs, event->run->number);
	struct thread_history *history = map_get_pointer(threads, event->task->serial);

	if (!history) {
		history = mem_new(struct thread_history);
		map_put_pointer(threads, event->task->serial, history);
	}
	return history;
}

static void add_slice(struct timeline *timeline, const struct event *event, struct wait wait)
{
	struct time_range interval = event_interval(event);
	struct slice slice = {
		.start = interval.first,
		.woken = MIN(add_saturating(interval.first, wait.blocked), interval.last),
		.end = interval.last,
		.task = keeper_task(&timeline->keeper, event, event->task),
		.peer = keeper_task(&timeline->keeper, event, event->peer.task),
		.object = intern_text(&timeline->objects,
				      intern_add(&timeline->objects, wait.object, NULL)),
		.chain = own_chains_add(&timeline->chains, event, event->stack),
		.peer_chain = own_chains_add(&timeline->chains, event, event->peer.stack),
		.cause = wait.cause,
		.ended_by = wait.ended_by,
		.running = event->type == EVENT_RUNNING,
	};
	struct thread_history *history = history_of(timeline, event);

	if (slice.start == slice.end)
		return;
	vec_push(&history->slices, slice);
	timeline->size++;
}

void timeline_add(struct timeline *timeline, const struct event *event)
{
	uint64_t cpu_time = sample_cpu_time(event);

	if (cpu_time) {
		struct thread_history *history = history_of(timeline, event);

		vec_push(&history->samples,
			 (struct timed_sample){
				 event->time, cpu_time,
				 own_chains_add(&timeline->chains, event, event->stack) });
		timeline->size++;
	} else if (event->type == EVENT_WAIT) {
		add_slice(timeline, event, wait_decode(event));
	} else if (event->type == EVENT_RUNNING || event_is_off_cpu(event)) {
		add_slice(timeline, event, (struct wait){ .blocked = event->duration });
	}
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static int compare_samples(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

void timeline_sort(struct timeline *timeline)
{
	vec_for_each(threads, &timeline->runs) {
		map_for_each(entry, threads) {
			struct thread_history *history = entry->pointer;

			vec_sort(&history->slices, compare_slices);
			vec_sort(&history->samples, compare_samples);
		}
	}
}

const struct thread_history *timeline_find(const struct timeline *timeline, const struct run *run,
					   const struct task *task)
{
	if (!task || run->number >= timeline->runs.count)
		return NULL;
	return map_get_pointer(&timeline->runs.items[run->number], task->serial);
}

const struct slice *history_slice_before(const struct thread_history *history, uint64_t time)
{
	const size_t before = count_while(i, history ? history->slices.count : 0,
					  history->slices.items[i].start < time);

	return before ? &history->slices.items[before - 1] : NULL;
}

size_t history_sample_after(const struct thread_history *history, uint64_t time)
{
	return count_while(i, history->samples.count, history->samples.items[i].time <= time);
}
