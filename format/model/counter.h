/* A counter: an exact total, not a sample, of what a run's command and its children used. */
#pragma once

#include "format/base/arena.h"

#define COUNTERS_MAX_COUNT 256

/* The names that kt-record writes, in its order. A trace may hold others, and may lack any. */
#define COUNTER_WALL "wall"
#define COUNTER_USER "user"
#define COUNTER_SYSTEM "system"
#define COUNTER_RSS "rss"
#define COUNTER_MINOR_FAULTS "minor-faults"
#define COUNTER_MAJOR_FAULTS "major-faults"
#define COUNTER_VOLUNTARY_SWITCHES "voluntary-switches"
#define COUNTER_INVOLUNTARY_SWITCHES "involuntary-switches"
#define COUNTER_READ "read"
#define COUNTER_WRITTEN "written"
#define COUNTER_DISK_READ "disk-read"
#define COUNTER_DISK_WRITTEN "disk-written"
/* These two end in ":u" if the kernel was left out for lack of privilege. */
#define COUNTER_INSTRUCTIONS "instructions"
#define COUNTER_CYCLES "cycles"

enum counter_unit {
	COUNTER_IN_EVENTS,
	COUNTER_IN_NANOSECONDS,
	COUNTER_IN_BYTES,
	COUNTER_UNITS,
};

struct run_counter {
	const char *name;
	enum counter_unit unit;
	uint64_t value; /* as counted, never scaled */
	/* For how long a hardware counter should have counted, and did. Otherwise both are 0. */
	uint64_t enabled, running;
};

/* Whether it had to share the PMU, so that its value is too low. */
static inline bool counter_is_multiplexed(const struct run_counter *counter)
{
	return counter->running < counter->enabled;
}
