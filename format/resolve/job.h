/* A run of consecutive events, with all that a worker needs to give them their stacks. */
#pragma once

#include "format/base/pool.h"
#include "format/resolve/walk.h"

/* About a millisecond of unwinding, against the few microseconds that it takes to hand it over. */
#define JOB_MAX_EVENTS 256
#define JOB_MAX_STACK_BYTES (2 * MiB)
#define JOB_MAX_REPEATS 4096

/* An event between the tracker and the sink. */
struct pending_event {
	struct event event;    /* without its stacks, and without the module of @mapped */
	struct walk *walks[2]; /* its own and its peer's; either may be NULL */
	struct binary *mapped; /* of an MMAP, or NULL */
	uint64_t sequence;
	size_t repeats_before; /* how many of its job's repeats leave before it */
	struct bytes lent;     /* memory that need not be copied; see resolver_add_lent() */
	/* Only in a draft: the bare sample that it is made of, if it may be a model; or NULL. */
	const struct raw_event *repeatable;
};

/* The binary that @pending cannot be completed without, or NULL. Its walks have been tried. */
struct binary *pending_awaited(const struct pending_event *pending);

/* A sample that is like an earlier event of its job in all else; see repeater.h. */
struct repeat {
	uint64_t time, period;
	struct cached_stack *stack;
	int32_t cpu;
	uint32_t model; /* that event's index */
};

/* The tracking thread's own, but between job_start() and @finished a worker has the walks. */
struct job {
	struct work work;
	struct doorbell *doorbell;
	atomic_bool finished;
	bool final; /* its events go on as they are, even if a binary is not loaded */
	TAILQ_ENTRY(job) link;

	VEC(struct pending_event *) events;
	VEC(struct repeat) repeats;
	VEC(struct binary *) unidentified; /* that its MMAPs have */
	struct arena arena;
	const struct task *last_task;
	const struct space *last_space;
	size_t stack_bytes;
	size_t space_bytes; /* at most: a space that it holds is copied at its next change */

	VEC(struct walk *) walks; /* of its events and repeats, but for those that are cached */
	struct walker walker;
	bool stale; /* the walker holds the results of an earlier use */
};

TAILQ_HEAD(jobs, job);

struct job *job_create(const struct origin *origin, struct doorbell *doorbell);

/* Copies @draft and what it points to, and holds its spaces, views and binary. */
void job_add(struct job *job, const struct pending_event *draft);

/* Copies the walk of one of its repeats, which will fill that stack. */
void job_add_walk(struct job *job, const struct walk *walk);

static inline bool job_is_full(const struct job *job)
{
	return job->events.count >= JOB_MAX_EVENTS || job->walks.count >= JOB_MAX_EVENTS ||
	       job->stack_bytes >= JOB_MAX_STACK_BYTES || job->repeats.count >= JOB_MAX_REPEATS;
}

/* About the memory that its events take or keep from being freed. */
size_t job_size(const struct job *job);

/* Makes the walks that are not done: in @workers, or at once if that is too little to hand over. */
void job_start(struct job *job, struct pool *workers);

/* Lets go of all that its events hold, and makes it ready for others. */
void job_clear(struct job *job);

/* It must have been cleared. */
void job_destroy(struct job *job);
