/*
 * `perf sched` reads the tracepoints sched_switch and sched_waking, where a --sched recording has
 * waits and turns on a CPU. This restates the second as the first. A thread's neighbours on its CPU
 * need not be in the trace, so each switch is between one thread and the idle task.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/event.h"

enum perf_sched_tracepoint {
	PERF_SCHED_SWITCH,
	PERF_SCHED_WAKING,
	PERF_SCHED_TRACEPOINTS,
};

struct perf_sched_format {
	const char *name, *format;
};

extern const struct perf_sched_format perf_sched_formats[PERF_SCHED_TRACEPOINTS];

#define PERF_SCHED_MAX_HITS 2

struct perf_sched_hit {
	enum perf_sched_tracepoint tracepoint;
	struct event event; /* it has no schema, and its data points at @record */
	uint8_t record[56];
};

/* Whether @run has the kernel's own sched_switch or sched_waking. */
bool perf_sched_is_recorded(const struct run *run);

/* Whether it has waits instead. */
bool perf_sched_is_wanted(const struct run *run);

/*
 * Fills in the hits that stand for @event, and returns their count. @turn_ends starts empty with
 * each run, and keeps when each thread last left a CPU.
 */
size_t perf_sched_restate(struct map *turn_ends, const struct event *event,
			  struct perf_sched_hit hits[PERF_SCHED_MAX_HITS]);
