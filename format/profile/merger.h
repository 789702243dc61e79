/*
 * Merges a reader's stacks into a call tree. Stacks hang from a node of the user's choice, their
 * top, which stands for an event, a thread or whatever else is kept apart. A stack that was cut
 * hangs from a node named NAME_TRUNCATED below that.
 *
 * Stacks share their callers, so within a segment each stack is followed once for each top, and
 * each frame is labelled once, however many events have it.
 */
#pragma once

#include "format/model/event.h"
#include "format/profile/tree.h"

/* Says which frames are the same. Labels are never 0. */
struct labeller {
	uint32_t (*frame)(void *context, const struct frame *frame);
	/*
	 * For a frame that is no code: a syscall, which is @in_kernel, or the root of a cut stack.
	 */
	uint32_t (*name)(void *context, const char *name, bool in_kernel);
	void *context;
};

struct merged_stack {
	uint32_t top, node;
};

/* Set the first three members, and zero the rest. */
struct stack_merger {
	struct call_tree *tree;
	struct labeller labeller;
	/* The user finishes each top before the next, so only the latest needs to be remembered. */
	bool tops_in_turn;

	uint64_t segment;
	VEC(uint32_t) labels;		 /* by the id of a frame */
	VEC(struct merged_stack) stacks; /* by the id of a stack, under one top */
	struct map other_stacks;	 /* to nodes, by each further top and that id */
	VEC(const struct stack *) path;
};

/* Call it before giving stacks of @segment. It costs nothing if that has not changed. */
void stack_merger_set_segment(struct stack_merger *merger, uint64_t segment);

/* The label of @frame. The labeller is asked once in a segment. */
uint32_t stack_merger_label(struct stack_merger *merger, const struct frame *frame);

/* Starts to fetch the memory that adding these stacks will read. Any of them may be NULL. */
void stack_merger_prefetch(const struct stack_merger *merger, const struct stack *const *stacks,
			   size_t count);

/* Returns the node of the caller of @stack, for a user who labels the innermost frame itself. */
uint32_t stack_merger_add_callers(struct stack_merger *merger, uint32_t top,
				  const struct stack *stack);

/* Returns the node that a measured event ends at. A syscall's name comes after its stack. */
uint32_t stack_merger_add_event(struct stack_merger *merger, uint32_t top,
				const struct event *event);

/* Leaves the tree alone. */
void stack_merger_deinit(struct stack_merger *merger);

/* What an event adds to a tree that has one measure. A syscall counts once, whatever it took. */
static inline uint64_t event_tree_period(const struct event *event)
{
	return event_is(event, KIND_CALL) ? 1 : event_weight(event);
}
