/*
 * How --pairing together makes two commands meet the same noise.
 *
 * They must share CPUs, where the scheduler would give each its own, so both get only as many as
 * one of them keeps busy. They must also alternate faster than the noise changes. The scheduler
 * looks at a time slice only at a timer tick, often 4 ms apart, or when a task wakes. So for short
 * commands a thread on each of the CPUs does nothing but wake.
 */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "format/base/error.h"
#include "format/base/vec.h"

/* What a command took in its warm-up, in nanoseconds. */
struct demand {
	uint64_t cpu_time, wall_time;
};

struct together {
	cpu_set_t cpus;
	uint64_t interval; /* between wakeups; 0 if the ticks are enough */
	VEC(pthread_t) wakers;
	_Atomic bool stopping;
};

/* Chooses the CPUs and the interval for commands with these @demands, on a zeroed @together. */
struct error *together_plan(struct together *together, const struct demand *demands, size_t count,
			    const struct warner *warner);

/* Puts a command that is held before its exec on the CPUs. */
struct error *together_admit(const struct together *together, pid_t command);

/* Start and stop the threads that wake. They do nothing to a @together that is all zeroes. */
void together_start(struct together *together);
void together_stop(struct together *together);
