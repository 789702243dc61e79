/* Turns what was captured of a stack into frames. It stops, and says why, rather than guess. */
#pragma once

#include "format/resolve/kernel.h"
#include "format/resolve/tasks.h"

struct walker {
	const struct origin *origin;
	struct jits *jits;
	struct kernel *kernel;
	struct image unknown;

	/* The walk in progress. */
	const struct thread *thread;
	struct process *process;
	uint64_t time;
	VEC(struct site *) sites;	 /* leaf first */
	uint64_t landing;		 /* the address that the walk started from */
	const struct mapping *contested; /* one that the walk went through, or NULL */

	/*
	 * The last stack, root first. The next one tends to share its root, and the writer need not
	 * look up again a node that has not changed.
	 */
	struct stack *nodes;
	size_t depth;
};

void walker_init(struct walker *walker, const struct origin *origin, struct jits *jits);
void walker_deinit(struct walker *walker);

/* The stack of a RAW_MEASURED, or only its leaf; NULL if it has none. Valid until the next call. */
const struct stack *walker_walk(struct walker *walker, const struct thread *thread,
				const struct raw_event *raw, bool whole);
