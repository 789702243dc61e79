/*
 * Takes events from the tracker, has workers make their stacks, and gives them to the sink.
 *
 * Events are cut into jobs, which finish in any order and leave in the order that they came. The
 * sink therefore gets the same events from any number of workers.
 *
 * An event whose stack is in the cache keeps its place in a job, but no worker sees it. Most are
 * kept as repeats, which are small enough for the tracker to run far ahead of the workers.
 *
 * A walk that meets a binary that is not loaded is made again once it is. If the driver will not
 * wait that long, the event is parked, and so is every later one of its process. The other
 * processes go on, and the parked events follow them, flagged as late.
 *
 * All of this is for the tracking thread.
 */
#pragma once

#include "format/resolve/emitter.h"
#include "format/resolve/repeater.h"

struct dispatcher {
	const struct resolver_options *options;
	const struct origin *origin;
	struct binaries *binaries;
	struct doorbell *doorbell;
	struct pool *workers;

	struct stack_cache cache;
	struct repeater repeater;	    /* the tracker adds to it directly */
	struct job *open;		    /* takes new events; may be NULL */
	struct jobs queued, started, spare; /* jobs are queued only while enough have started */
	size_t queued_size, started_count, spare_count;

	struct map backlogs; /* by the binary that each waits for */
	struct map parked;   /* the same, by the pid of each of their processes */
	size_t parked_size;

	struct emitter emitter;
	uint64_t sequence;  /* of the last event that came */
	uint64_t sink_time; /* CPU time spent on the events of jobs in the sink */
};

void dispatcher_init(struct dispatcher *dispatcher, const struct resolver_options *options,
		     struct binaries *binaries);

/* Drops the events that have not left. */
void dispatcher_deinit(struct dispatcher *dispatcher);

/*
 * Takes a copy of @draft. Waits if the workers have enough to do. All three fail if the sink does.
 */
struct error *dispatcher_add(struct dispatcher *dispatcher, struct pending_event *draft);

/* Passes on what is ready, and starts what has come so far. Never waits. */
struct error *dispatcher_poll(struct dispatcher *dispatcher);

/* Waits until every event has left or is parked. */
struct error *dispatcher_drain(struct dispatcher *dispatcher);

/* Waits until every event has left. */
struct error *dispatcher_finish(struct dispatcher *dispatcher);

/* Whether events are held back for a binary that is being loaded. */
bool dispatcher_awaits_binary(const struct dispatcher *dispatcher);

/* Frees the spare jobs, each of which is as large as it has ever had to be. */
void dispatcher_trim(struct dispatcher *dispatcher);
