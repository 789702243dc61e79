#include "format/profile/tree.h"

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t label)
{
	if (tree->nodes.count == UINT32_MAX)
		mem_exhausted();
	vec_push(&tree->nodes, (struct call_node){ .parent = parent, .label = label });
	return tree->nodes.count - 1;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label)
{
	uint32_t first = vec_slot(&tree->nodes, parent)->first_child;

	/* Most calls have no siblings, so a first child is not in the map at all. */
	if (!first) {
		first = add_node(tree, parent, label);
		tree->nodes.items[parent].first_child = first;
	}
	if (tree->nodes.items[first].label == label)
		return first;

	uint32_t child = map_get(&tree->children, map_key(parent, label));

	if (!child) {
		child = add_node(tree, parent, label);
		map_put(&tree->children, map_key(parent, label), child);
		tree->nodes.items[child].next_sibling = tree->nodes.items[first].next_sibling;
		tree->nodes.items[first].next_sibling = child;
	}
	return child;
}

uint32_t *call_tree_merge(struct call_tree *tree, const struct call_tree *other,
			  uint32_t (*relabel)(const void *context, uint32_t node),
			  const void *context)
{
	uint32_t *places = mem_zalloc(other->nodes.count + 1, sizeof(*places));

	for (size_t index = 0; index < other->nodes.count; index++) {
		const struct call_node *node = &other->nodes.items[index];
		uint32_t parent = places[node->parent], label = index ? relabel(context, index) : 0;

		places[index] = label ? call_tree_child(tree, parent, label) : parent;
		weight_add(&vec_slot(&tree->nodes, places[index])->self, node->self);
	}
	return places;
}

void call_tree_finish(struct call_tree *tree)
{
	map_deinit(&tree->children);
	for (size_t index = tree->nodes.count; index--;) {
		const struct call_node *node = &tree->nodes.items[index];
		struct weight *total = vec_slot(&tree->totals, index);

		weight_add(total, node->self);
		if (index)
			weight_add(&tree->totals.items[node->parent], *total);
	}
}

struct sibling_order {
	int (*compare)(const void *context, uint32_t a, uint32_t b);
	const void *context;
};

static int compare_reversed(const void *a, const void *b, void *argument)
{
	const struct sibling_order *order = argument;

	return order->compare(order->context, *(const uint32_t *)b, *(const uint32_t *)a);
}

uint32_t *call_tree_order(const struct call_tree *tree,
			  int (*compare)(const void *context, uint32_t a, uint32_t b),
			  const void *context)
{
	const struct call_node *nodes = tree->nodes.items;
	uint32_t *order = mem_zalloc(tree->nodes.count + 1, sizeof(*order));
	VEC(uint32_t) waiting = { 0 }; /* the next to be visited is last */

	for (size_t count = 0, node = 0; count < tree->nodes.count; order[count++] = node) {
		size_t before = waiting.count;

		for (uint32_t child = nodes[node].first_child; child;
		     child = nodes[child].next_sibling)
			vec_push(&waiting, child);
		if (waiting.count > before + 1)
			qsort_r(waiting.items + before, waiting.count - before, sizeof(uint32_t),
				compare_reversed, &(struct sibling_order){ compare, context });
		node = waiting.count ? waiting.items[--waiting.count] : 0;
	}
	vec_deinit(&waiting);
	return order;
}

void call_tree_deinit(struct call_tree *tree)
{
	vec_deinit(&tree->nodes);
	map_deinit(&tree->children);
	vec_deinit(&tree->totals);
}
