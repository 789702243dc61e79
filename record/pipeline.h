/*
 * From the kernel's buffers to a sink.
 *
 * Drain threads copy records into a queue. The tracking thread orders them and feeds the resolver,
 * whose workers unwind them, and gives the results to the sink. The queue has a fixed budget: as
 * it fills, stacks are shortened, then events are dropped, and last of all task records.
 *
 * The functions here are for one other thread at a time.
 */
#pragma once

#include "format/resolve/resolver.h"
#include "record/feed.h"
#include "record/pauses.h"
#include "record/snapshot.h"

/* The niceness of the threads after the drains. A fair share of the CPU would not keep up. */
#define PIPELINE_NICE (-18)

struct pipeline_options {
	const struct feeds *feeds;
	struct resolver_options resolver; /* but for its niceness and its driver */
	struct pauses *pauses;		  /* may be NULL; its feed is among the others */
	bool keeps_order; /* all events wait for a binary, however long it takes to load */
	/* 0 for the defaults. */
	size_t budget;
	unsigned cpus_per_drain;
};

/* The CPU time of each stage, in nanoseconds. */
struct pipeline_costs {
	uint64_t drain;
	uint64_t order, track, encode; /* the serial stages, on the tracking thread */
	uint64_t unwind, load;
};

struct pipeline;

/* Once for the process: has malloc() keep the memory that the queue frees, which it soon needs. */
void pipeline_tune_allocator(void);

/* Starts all threads. Records queue up until the release. */
struct error *pipeline_start(const struct pipeline_options *options, struct pipeline **result);

/*
 * The sink has begun the run, and is the pipeline's until pipeline_finish() returns. So is
 * @snapshot, which may be NULL, and goes first, at the run's start.
 */
void pipeline_release(struct pipeline *pipeline, struct snapshot *snapshot);

/* The captures have stopped, at @end_time: drain a last time, and pass on what is left. */
void pipeline_stop(struct pipeline *pipeline, uint64_t end_time);

/* Readable once the tracking thread is done. Before pipeline_stop(), that means it has failed. */
int pipeline_done_fd(const struct pipeline *pipeline);

/* Stops it if need be, and waits until the sink has had all events. Returns the sink's failure. */
struct error *pipeline_finish(struct pipeline *pipeline);

struct pipeline_counts {
	uint64_t measured, lost;
};

/* The events so far. */
struct pipeline_counts pipeline_counts(const struct pipeline *pipeline);

/* For use before the release, or after pipeline_finish(). */
struct resolver *pipeline_resolver(const struct pipeline *pipeline);

/* After pipeline_finish(). */
struct pipeline_costs pipeline_costs(const struct pipeline *pipeline);

/* In any state. Accepts NULL. */
void pipeline_destroy(struct pipeline *pipeline);
