/*
 * A reader's definitions last for one segment, and a span may last for many. A keeper makes copies
 * that last, one of each distinct thing. All zeroes is a new one. It serves one reader.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/intern.h"
#include "format/model/event.h"

struct keeper {
	struct intern identities;
	VEC(void *) copies; /* by the number of an identity */
	struct arena arena;
	struct buf scratch;
	uint32_t context_count, schema_count, module_count, frame_count;

	/* The copies of the current segment's definitions, by their ids. */
	uint64_t segment;
	VEC(const struct event *) contexts;
	VEC(const struct task *) tasks;
	VEC(const struct stack *) frames;
};

void keeper_deinit(struct keeper *keeper);

/*
 * Copies a measured event, but of its stacks only the innermost frame, and not its data. In the
 * copy, @segment is 0, and @context and the ids of the schema, frame and module hold for the trace.
 */
void keeper_copy(struct keeper *keeper, const struct event *event, struct event *copy);

/* @task is @event's own or its peer's, and may be NULL. */
const struct task *keeper_task(struct keeper *keeper, const struct event *event,
			       const struct task *task);
