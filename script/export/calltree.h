/*
 * Merges the stacks of many segments and runs into one tree. Its user decides which frames are the
 * same by giving each a label. A stack or a frame is looked at once in a segment, however many
 * events share it. Apart from the callbacks, all zeroes is an empty tree.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/event.h"

/* Node 0 is the root. A node's number is greater than its parent's. */
struct call_node {
	uint32_t parent, label;
};

struct calltree {
	/* Labels are never 0. The second is for a frame that is no code: a syscall, a cut root. */
	uint32_t (*label_frame)(struct calltree *tree, const struct frame *frame);
	uint32_t (*label_name)(struct calltree *tree, const char *name, bool in_kernel);

	VEC(struct call_node) nodes;
	struct map children; /* by parent and label */

	uint64_t segment;
	struct map stacks;    /* by the node that a stack hangs from, and its id */
	VEC(uint32_t) labels; /* by the id of a frame */
	VEC(const struct stack *) path;
};

uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint32_t label);

/* Hangs the stack of a measured event from @top, with a syscall's name last. Returns the leaf. */
uint32_t calltree_add(struct calltree *tree, uint32_t top, const struct event *event);

void calltree_deinit(struct calltree *tree);

/* A pending syscall is followed by the whole of it, which alone counts. */
static inline bool calltree_counts(const struct event *event)
{
	return event_is(event, KIND_COUNTED);
}

/* A syscall counts once, whatever it took. */
static inline uint64_t calltree_period(const struct event *event)
{
	return event_is(event, KIND_CALL) ? 1 : event_weight(event);
}
