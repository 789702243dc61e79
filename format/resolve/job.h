/* A run of consecutive events, with all that a worker needs to give them their stacks. */
#pragma once

#include "format/base/pool.h"
#include "format/resolve/walk.h"

/* An event between the tracker and the sink. */
struct pending_event {
	struct event event;    /* without its stacks, and without the module of @mapped */
	struct walk *walks[2]; /* its own and its peer's; either may be NULL */
	struct binary *mapped; /* of an MMAP, or NULL */
	uint64_t sequence;
	struct bytes lent; /* memory that need not be copied; see resolver_add_lent() */
};

/* The binary that @pending cannot be completed without, or NULL. Its walks have been tried. */
struct binary *pending_awaited(const struct pending_event *pending);

/* The tracking thread's own, but between job_start() and @finished a worker has the walks. */
struct job {
	struct work work;
	struct doorbell *doorbell;
	atomic_bool finished;
	bool final; /* its events go on as they are, even if a binary is not loaded */
	TAILQ_ENTRY(job) link;

	VEC(struct pending_event *) events;
	VEC(struct binary *) unidentified; /* that its MMAPs have */
	struct arena arena;
	const struct task *last_task;
	size_t stack_bytes;

	VEC(struct walk *) walks; /* of its events, but for those that the stack cache has done */
	struct walker walker;
	bool stale; /* the walker holds the results of an earlier use */
};

TAILQ_HEAD(jobs, job);

struct job *job_create(const struct origin *origin, struct doorbell *doorbell);

/* Copies @draft and what it points to, and holds its spaces, views and binary. */
void job_add(struct job *job, const struct pending_event *draft);

bool job_is_full(const struct job *job);

/* Makes the walks that are not done: in @workers, or at once if that is too little to hand over. */
void job_start(struct job *job, struct pool *workers);

/* Lets go of all that its events hold, and makes it ready for others. */
void job_clear(struct job *job);

/* It must have been cleared. */
void job_destroy(struct job *job);
