#include "format/profile/merger.h"

void stack_merger_set_segment(struct stack_merger *merger, uint64_t segment)
{
	if (merger->segment == segment)
		return;
	merger->segment = segment;
	merger->labels.count = merger->stacks.count = 0;
	map_clear(&merger->other_stacks);
}

/* The node of @stack under @top, or 0 if that is not known yet. */
static uint32_t recall(struct stack_merger *merger, uint32_t top, const struct stack *stack)
{
	const struct merged_stack *merged = vec_slot(&merger->stacks, stack->handle.id);

	if (merged->top == top || !merged->node)
		return merged->node;
	return map_get(&merger->other_stacks, map_key(top, stack->handle.id));
}

static void remember(struct stack_merger *merger, uint32_t top, const struct stack *stack,
		     uint32_t node)
{
	struct merged_stack *merged = &merger->stacks.items[stack->handle.id];

	if (!merged->node || merger->tops_in_turn)
		*merged = (struct merged_stack){ top, node };
	else
		map_put(&merger->other_stacks, map_key(top, stack->handle.id), node);
}

uint32_t stack_merger_label(struct stack_merger *merger, const struct frame *frame)
{
	uint32_t *label = vec_slot(&merger->labels, frame->handle.id);

	if (!*label)
		*label = merger->labeller.frame(merger->labeller.context, frame);
	return *label;
}

/* The loads of one stack depend on each other, but those of different stacks overlap. */
void stack_merger_prefetch(const struct stack_merger *merger, const struct stack *const *stacks,
			   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct stack *stack = stacks[i];

		if (!stack)
			continue;
		__builtin_prefetch(stack->frame->symbol);
		if (stack->frame->handle.id < merger->labels.count)
			__builtin_prefetch(&merger->labels.items[stack->frame->handle.id]);
		if (!merger->stacks.count || !stack->caller ||
		    stack->caller->handle.id >= merger->stacks.count)
			continue;
		__builtin_prefetch(&merger->stacks.items[stack->caller->handle.id]);
		__builtin_prefetch(stack->caller->frame);
		__builtin_prefetch(stack->caller->caller);
	}
}

static uint32_t add_name(struct stack_merger *merger, uint32_t parent, const char *name,
			 bool in_kernel)
{
	return call_tree_child(merger->tree, parent,
			       merger->labeller.name(merger->labeller.context, name, in_kernel));
}

/* @leaf may be NULL, and so cannot tell whether the stack was @cut. */
static uint32_t add_stack(struct stack_merger *merger, uint32_t top, const struct stack *leaf,
			  bool cut)
{
	uint32_t node = 0;

	stack_for_each(stack, leaf) {
		node = recall(merger, top, stack);
		if (node)
			break;
		vec_push(&merger->path, stack);
	}
	if (!node)
		node = cut ? add_name(merger, top, NAME_TRUNCATED, false) : top;
	while (merger->path.count) {
		const struct stack *stack = merger->path.items[--merger->path.count];

		node = call_tree_child(merger->tree, node,
				       stack_merger_label(merger, stack->frame));
		remember(merger, top, stack, node);
	}
	return node;
}

uint32_t stack_merger_add_callers(struct stack_merger *merger, uint32_t top,
				  const struct stack *stack)
{
	return add_stack(merger, top, stack->caller, stack->cut);
}

uint32_t stack_merger_add_event(struct stack_merger *merger, uint32_t top,
				const struct event *event)
{
	stack_merger_set_segment(merger, event->segment);

	uint32_t node =
		event->stack ? add_stack(merger, top, event->stack, event->stack->cut) : top;

	return event_is(event, KIND_CALL) ? add_name(merger, node, event->schema->name, true) :
					    node;
}

void stack_merger_deinit(struct stack_merger *merger)
{
	vec_deinit(&merger->labels);
	vec_deinit(&merger->stacks);
	map_deinit(&merger->other_stacks);
	vec_deinit(&merger->path);
}
