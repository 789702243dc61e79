/* How long an event says that its thread ran, waited for a CPU or was blocked. No I/O. */
#pragma once

#include "format/payload/wait.h"
#include "format/query/filter.h"

/* The fields of an EVENT_WAIT, with only so much of its two times as lies within --time. */
struct wait wait_within(const struct event *event, const struct filter *filter);

bool run_has_source(const struct run *run, enum source_kind kind);

/* Where the times of a run's threads come from. All zeroes is none yet. */
struct clocks {
	const struct run *run;
	bool sched;
	/* Without --sched, the first source of samples of each sort; otherwise NULL. */
	const struct source *on_cpu, *off_cpu;
};

struct clocks clocks_of(const struct run *run);

/* The same, for each event in turn. */
static inline const struct clocks *clocks_follow(struct clocks *clocks, const struct event *event)
{
	if (unlikely(clocks->run != event->run))
		*clocks = clocks_of(event->run);
	return clocks;
}

/* The CPU time that @event stands for: exact with --sched, and otherwise a sample's. */
static inline uint64_t clocks_cpu_time(const struct clocks *clocks, const struct event *event)
{
	if (event->type == EVENT_RUNNING)
		return event_time_within(event);
	return event->type == EVENT_SAMPLE && event_source(event) == clocks->on_cpu ?
		       event->period :
		       0;
}

static inline bool clocks_is_off_cpu(const struct clocks *clocks, const struct event *event)
{
	return event->type == EVENT_SAMPLE && event_source(event) == clocks->off_cpu;
}
