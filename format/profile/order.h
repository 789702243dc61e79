/* Lists the nodes of a call tree depth first, for an output that prints them all. */
#pragma once

#include "format/profile/tree.h"

/* Siblings are sorted by their @text, as by strcmp(), and those with equal texts by @compare. */
struct sibling_order {
	const char *(*text)(const void *context, uint32_t node); /* optional */
	int (*compare)(const void *context, uint32_t a, uint32_t b);
	const void *context;
};

/*
 * Every node but the root, depth first, and then a 0. The caller frees the result. No node can be
 * added afterwards.
 */
uint32_t *call_tree_order(struct call_tree *tree, const struct sibling_order *order);
