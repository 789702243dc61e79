#include "script/export/calltree.h"

uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint32_t label)
{
	uint32_t node = map_get(&tree->children, map_key(parent, label));

	if (node)
		return node;
	if (tree->nodes.count == UINT32_MAX)
		mem_exhausted();
	node = MAX(tree->nodes.count, 1);
	*vec_slot(&tree->nodes, node) = (struct call_node){ parent, label };
	map_put(&tree->children, map_key(parent, label), node);
	return node;
}

static uint32_t label_of(struct calltree *tree, const struct frame *frame)
{
	uint32_t *label = vec_slot(&tree->labels, frame->handle.id);

	if (!*label)
		*label = tree->label_frame(tree, frame);
	return *label;
}

static uint32_t add_stack(struct calltree *tree, uint32_t top, const struct stack *leaf)
{
	uint32_t node = 0;

	tree->path.count = 0;
	stack_for_each(stack, leaf) {
		node = map_get(&tree->stacks, map_key(top, stack->handle.id));
		if (node)
			break;
		vec_push(&tree->path, stack);
	}
	if (!node && leaf->cut)
		node = calltree_child(tree, top, tree->label_name(tree, NAME_TRUNCATED, false));
	node = node ?: top;
	while (tree->path.count) {
		const struct stack *stack = tree->path.items[--tree->path.count];

		node = calltree_child(tree, node, label_of(tree, stack->frame));
		map_put(&tree->stacks, map_key(top, stack->handle.id), node);
	}
	return node;
}

uint32_t calltree_add(struct calltree *tree, uint32_t top, const struct event *event)
{
	if (tree->segment != event->segment) {
		tree->segment = event->segment;
		tree->labels.count = 0;
		map_clear(&tree->stacks);
	}

	uint32_t node = event->stack ? add_stack(tree, top, event->stack) : top;

	if (event_is(event, KIND_CALL))
		return calltree_child(tree, node,
				      tree->label_name(tree, event->schema->name, true));
	return node;
}

void calltree_deinit(struct calltree *tree)
{
	vec_deinit(&tree->nodes);
	map_deinit(&tree->children);
	map_deinit(&tree->stacks);
	vec_deinit(&tree->labels);
	vec_deinit(&tree->path);
}
