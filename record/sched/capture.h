/* The capture of --sched: thread states, waits and wakers, argv and exit statuses. */
#pragma once

#include "record/capture.h"

#define SCHED_DEFAULT_THRESHOLD (100 * NSEC_PER_USEC)

struct tracer;

struct sched_options {
	bool wanted;
	uint64_t threshold; /* a wait this long has stacks */
	bool argv;
	bool no_payload;
};

/* How much of each argv is kept; 0 for none. */
size_t sched_argv_bytes(const struct sched_options *options);

/* All three must outlive it. */
struct capture *sched_capture_create(const struct capture_context *context, struct tracer *tracer,
				     const struct sched_options *options);
