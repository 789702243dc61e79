/*
 * What each thread was doing in some chosen times: its stretches on and off the CPU, and its
 * samples. Memory follows the events that it is given. No I/O. All zeroes is an empty one.
 */
#pragma once

#include "format/payload/wait.h"
#include "format/span/chains.h"
#include "format/span/keeper.h"

/* A stretch on a CPU, or off it: blocked from @start to @woken, and then runnable up to @end. */
struct slice {
	uint64_t start, woken, end;
	const struct task *task, *peer;
	const char *object; /* "" if it has none. Equal objects are the same pointer. */
	uint32_t chain, peer_chain;
	uint8_t cause, ended_by; /* enum wait_cause and enum wait_ender */
	bool running;
};

struct timed_sample {
	uint64_t time, cpu_time;
	uint32_t chain;
};

struct thread_history {
	VEC(struct slice) slices; /* by start */
	VEC(struct timed_sample) samples;
};

struct timeline {
	struct keeper keeper;
	struct own_chains chains;
	struct intern objects;
	VEC(struct map) runs; /* of struct thread_history by serial, by the number of a run */
	size_t size;	      /* of all their slices and samples */
};

void timeline_deinit(struct timeline *timeline);

/* Takes any event of one reader, in any order, and ignores those that it has no use for. */
void timeline_add(struct timeline *timeline, const struct event *event);

/* After the last event, and before the first look-up. */
void timeline_sort(struct timeline *timeline);

/* NULL if nothing is known of the thread. */
const struct thread_history *timeline_find(const struct timeline *timeline, const struct run *run,
					   const struct task *task);

/* The last slice that starts before @time, or NULL. @history may be NULL. */
const struct slice *history_slice_before(const struct thread_history *history, uint64_t time);

/* The position of the first sample after @time. */
size_t history_sample_after(const struct thread_history *history, uint64_t time);

/* Whether @run was recorded with --sched. */
bool run_has_thread_states(const struct run *run);

/* Whether @event is a wait, or an --off-cpu sample of a run that has no waits. */
bool event_is_off_cpu(const struct event *event);
