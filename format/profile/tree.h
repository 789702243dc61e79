/*
 * The call tree that stacks are merged into. Each node is a call from its parent, and siblings
 * differ in their labels: numbers that the tree's user gives to the frames that it takes as equal.
 * The size of a tree follows the number of distinct stacks, whatever the length of the trace.
 *
 * A tree belongs to one thread at a time. Threads fill trees of their own, and merge them.
 */
#pragma once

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
	uint32_t parent, first_child, next_sibling;
	uint32_t label;	    /* 0 only in the root */
	struct weight self; /* of the stacks that end here; the user adds to it */
};

/* All zeroes is an empty tree, which has not even a root. */
struct call_tree {
	VEC(struct call_node) nodes;
	struct map children;	   /* by parent and label, all but each first child */
	VEC(struct weight) totals; /* by node, of its whole subtree; set by call_tree_finish() */
};

/* The child of @parent that has @label. It is added if need be, which moves the nodes. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t label);

/*
 * Adds the nodes and weights of @other. @relabel gives the label in @tree of a node of @other, or 0
 * to make the node one with its parent. Returns where each node went, for the caller to free.
 */
uint32_t *call_tree_merge(struct call_tree *tree, const struct call_tree *other,
			  uint32_t (*relabel)(const void *context, uint32_t node),
			  const void *context);

/* Sets the totals. No node can be added afterwards. */
void call_tree_finish(struct call_tree *tree);

/*
 * Every node but the root, depth first, and then a 0. @compare orders two siblings. The caller
 * frees the result.
 */
uint32_t *call_tree_order(const struct call_tree *tree,
			  int (*compare)(const void *context, uint32_t a, uint32_t b),
			  const void *context);

void call_tree_deinit(struct call_tree *tree);
