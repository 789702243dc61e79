/*
 * The call tree that stacks are merged into. Each node is a call from its parent, and siblings
 * differ in their labels: numbers that the tree's user gives to the frames that it takes as equal.
 * The size of a tree follows the number of distinct stacks, whatever the length of the trace.
 *
 * Most nodes lie on a straight run: they follow their parent in the array, no stack ends at them,
 * and they have one child. Such a node is in no hash table and has no weights of its own.
 *
 * A tree belongs to one thread at a time.
 */
#pragma once

#include "format/base/idtable.h"
#include "format/base/map.h"
#include "format/base/vec.h"

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->samples += weight.samples;
	sum->period = add_saturating(sum->period, weight.period);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Node 0 is the root, and stands for "none" in the links. A child's index is above its parent's. */
struct call_node {
	uint32_t parent;
	uint32_t label; /* 0 only in the root */
};

struct call_links {
	uint32_t first_child, next_sibling;
};

/* The weights of @node. The straight run above it shares the @total. */
struct call_weights {
	struct weight self;  /* of the stacks that end there */
	struct weight total; /* of its whole subtree */
	uint32_t node;
};

/* All zeroes is an empty tree, which has not even a root. */
struct call_tree {
	VEC(struct call_node) nodes;
	struct id_table jumps; /* the nodes that do not follow their parent, by parent and label */
	VEC(struct call_weights) weights;
	VEC(uint32_t) weight_ids;     /* by node: the index of its weights + 1, or 0 */
	VEC(struct call_links) links; /* by node; set by call_tree_finish() */
};

/* The child of @parent that has @label. It is added if need be, which moves the nodes. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label);

/* Adds to the weight of the stacks that end at @node. */
void call_tree_add_weight(struct call_tree *tree, uint32_t node, struct weight weight);

static inline struct weight call_tree_self(const struct call_tree *tree, uint32_t node)
{
	const uint32_t id = node < tree->weight_ids.count ? tree->weight_ids.items[node] : 0;

	if (id && tree->weights.items[id - 1].node == node)
		return tree->weights.items[id - 1].self;
	return (struct weight){ 0 };
}

/* Only in a finished tree. */
static inline struct weight call_tree_total(const struct call_tree *tree, uint32_t node)
{
	return tree->weights.items[tree->weight_ids.items[node] - 1].total;
}

/*
 * Adds the nodes and weights of @other. @relabel gives the label in @tree of a node of @other, or 0
 * to make the node one with its parent. Returns where each node went, for the caller to free.
 */
uint32_t *call_tree_merge(struct call_tree *tree, const struct call_tree *other,
			  uint32_t (*relabel)(const void *context, uint32_t node),
			  const void *context);

/* Sets the links and the totals. No node can be added afterwards. */
void call_tree_finish(struct call_tree *tree);

/* To weigh a finished tree anew: clear it, add weights only where it had some, and total it up. */
void call_tree_clear_weights(struct call_tree *tree);
void call_tree_total_up(struct call_tree *tree);

void call_tree_deinit(struct call_tree *tree);
