/*
 * The critical path of a stretch of one thread's time. A wait that another thread ended is replaced
 * by what that thread did meanwhile, and so on, down to code that ran, a device or a timer. No I/O.
 *
 * The path is a tree. Steps that are alike are one step, the parts of a step add up to it exactly,
 * and so the steps that have no parts add up to the whole stretch.
 */
#pragma once

#include "format/span/timeline.h"

/* Of wakers that wait for wakers. A wait beyond it is not followed. */
#define PATH_MAX_DEPTH 64

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_UNKNOWN, /* not recorded, or lost */
	THREAD_STATES,
};

struct path_step {
	const struct task *task;
	enum thread_state state;
	struct place place;
	uint64_t duration;
	uint64_t start; /* of the first of the stretches that it stands for */

	/* Of a wait. The peer is its waker, or the task that took the CPU. */
	enum wait_cause cause;
	enum wait_ender ended_by;
	const char *object; /* NULL or "" if it has none */
	const struct task *peer;
	struct place peer_place;

	/* Running divides by function, runnable by peer, and blocked into what the waker did. */
	struct path_step *parent;
	VEC(struct path_step *) parts; /* the longest first */
};

struct critical_path {
	struct path_step root;	       /* only its duration and parts mean anything */
	uint64_t times[THREAD_STATES]; /* of the thread itself; these add up to the stretch */
	struct arena arena;
};

/* Fills a zeroed @path, which must not move and points into @timeline. */
void critical_path_find(struct critical_path *path, const struct timeline *timeline,
			const struct run *run, const struct task *task, struct time_range stretch);
void critical_path_deinit(struct critical_path *path);

/* "running", "runnable", "blocked", "unknown". */
const char *thread_state_name(enum thread_state state);
