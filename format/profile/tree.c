#include "format/profile/tree.h"

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t label)
{
	if (tree->nodes.count == UINT32_MAX)
		mem_exhausted();
	vec_push(&tree->nodes, (struct call_node){ .parent = parent, .label = label });
	return tree->nodes.count - 1;
}

static bool is_call(const struct call_tree *tree, uint32_t node, uint32_t parent, uint32_t label)
{
	return tree->nodes.items[node].parent == parent && tree->nodes.items[node].label == label;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label)
{
	if (unlikely(!tree->nodes.count))
		add_node(tree, 0, 0);
	if (parent + 1 == tree->nodes.count)
		return add_node(tree, parent, label);
	if (is_call(tree, parent + 1, parent, label))
		return parent + 1;

	const uint32_t hash = hash_number(map_key(parent, label));
	uint32_t child =
		id_table_find(&tree->jumps, hash, node, is_call(tree, node, parent, label));

	if (!child) {
		child = add_node(tree, parent, label);
		id_table_add(&tree->jumps, hash, child);
	}
	return child;
}

static uint32_t add_weights(struct call_tree *tree, uint32_t node)
{
	vec_push(&tree->weights, (struct call_weights){ .node = node });
	return tree->weights.count;
}

void call_tree_add_weight(struct call_tree *tree, uint32_t node, struct weight weight)
{
	uint32_t *id = vec_slot(&tree->weight_ids, node);

	if (!*id)
		*id = add_weights(tree, node);
	weight_add(&tree->weights.items[*id - 1].self, weight);
}

uint32_t *call_tree_merge(struct call_tree *tree, const struct call_tree *other,
			  uint32_t (*relabel)(const void *context, uint32_t node),
			  const void *context)
{
	uint32_t *places = mem_zalloc(other->nodes.count + 1, sizeof(*places));

	if (other->nodes.count && !tree->nodes.count)
		add_node(tree, 0, 0);
	for (size_t index = 0; index < other->nodes.count; index++) {
		const struct call_node *node = &other->nodes.items[index];
		uint32_t parent = places[node->parent], label = index ? relabel(context, index) : 0;

		places[index] = label ? call_tree_child(tree, parent, label) : parent;

		const struct weight self = call_tree_self(other, index);

		if (self.samples)
			call_tree_add_weight(tree, places[index], self);
	}
	return places;
}

static void link_nodes(struct call_tree *tree)
{
	*vec_slot(&tree->links, tree->nodes.count) = (struct call_links){ 0 };

	struct call_links *links = tree->links.items;

	for (size_t node = 1; node < tree->nodes.count; node++) {
		uint32_t *first = &links[tree->nodes.items[node].parent].first_child;

		if (*first) {
			links[node].next_sibling = links[*first].next_sibling;
			links[*first].next_sibling = node;
		} else {
			*first = node;
		}
	}
}

/* A node with one child and no weight of its own takes the total of that child. */
static void share_weights(struct call_tree *tree)
{
	*vec_slot(&tree->weight_ids, tree->nodes.count) = 0;

	uint32_t *ids = tree->weight_ids.items;

	for (size_t node = tree->nodes.count; node--;) {
		const uint32_t child = tree->links.items[node].first_child;
		const bool is_straight = child && !tree->links.items[child].next_sibling;

		if (!ids[node])
			ids[node] = is_straight ? ids[child] : add_weights(tree, node);
	}
}

void call_tree_finish(struct call_tree *tree)
{
	id_table_deinit(&tree->jumps);
	link_nodes(tree);
	share_weights(tree);
	call_tree_total_up(tree);
}

void call_tree_clear_weights(struct call_tree *tree)
{
	vec_for_each(weights, &tree->weights)
		*weights = (struct call_weights){ .node = weights->node };
}

/* Children come after their parents, so going backwards, a node's total is final in its turn. */
void call_tree_total_up(struct call_tree *tree)
{
	const uint32_t *ids = tree->weight_ids.items;

	vec_for_each(weights, &tree->weights)
		weights->total = weights->self;
	for (size_t node = tree->nodes.count; node-- > 1;) {
		const uint32_t above = ids[tree->nodes.items[node].parent];

		if (above != ids[node])
			weight_add(&tree->weights.items[above - 1].total,
				   call_tree_total(tree, node));
	}
}

void call_tree_deinit(struct call_tree *tree)
{
	vec_deinit(&tree->nodes);
	id_table_deinit(&tree->jumps);
	vec_deinit(&tree->weights);
	vec_deinit(&tree->weight_ids);
	vec_deinit(&tree->links);
}
