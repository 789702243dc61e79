/* Measures a command for the run's counters: what it and the children that it waited for used. */
#pragma once

#include <pthread.h>
#include <sys/resource.h>

#include "format/base/buf.h"
#include "format/model/run.h"
#include "record/target.h"
#include "record/together.h"

enum {
	METER_INSTRUCTIONS,
	METER_CYCLES,
	METER_EVENTS
};

struct meter_event {
	struct numbers fds; /* one for each kind of core; none without a PMU */
	bool user_only;
};

/* All zeroes is a meter that measures nothing. */
struct meter {
	pid_t pid;
	int io_fd; /* /proc/PID/io, or -1 */
	struct meter_event events[METER_EVENTS];
	uint64_t start_time;

	/* A thread waits for the exit, so that a busy main thread adds nothing to the wall time. */
	pthread_t waiter;
	bool waiting;
	uint64_t end_time; /* 0 until the command has exited */
	struct buf io;
};

/* Call it while @pid is held before its exec. What the kernel refuses is left out. */
void meter_attach(struct meter *meter, pid_t pid);

/* Call it just before the command is released. */
void meter_start(struct meter *meter);

/* Call it once the command has exited, and before it is reaped. */
void meter_stop(struct meter *meter);

/* Sets the counters of @totals, in @arena, unless the command still runs. */
void meter_read(const struct meter *meter, const struct rusage *usage, struct arena *arena,
		struct run_totals *totals);

/* Zeroes if the command still runs. */
struct demand meter_demand(const struct meter *meter, const struct rusage *usage);

/* Unless the command has exited or never started, this waits until it has. */
void meter_deinit(struct meter *meter);
