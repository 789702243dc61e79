/*
 * The callers or callees of some nodes of a call tree, such as all those of one function, merged
 * by name into a tree that holds only the branches worth showing.
 */
#pragma once

#include "format/base/intern.h"
#include "format/profile/tree.h"

struct branch_options {
	bool callee_first;
	bool children;	  /* the callees of the nodes count, and not only their own samples */
	bool of_parent;	  /* the threshold of a branch is a share of its parent, not of the total */
	double threshold; /* percent */
	uint64_t limit;	  /* on the chains; 0 for none */
};

/* The children of a branch are consecutive, the heaviest first. */
struct branch {
	uint32_t name, parent, first_child, children;
	struct weight weight;
	struct weight ending; /* of the chains that go no further */
};

/* Set the first four members, and zero the rest. It can be built again and again. */
struct branch_tree {
	/* Finished. The children of its root are the tops of stacks, and no frames. */
	const struct call_tree *calls;
	const uint32_t *label_names; /* by the label of a frame, its id in @names */
	const struct intern *names;
	struct branch_options options;

	uint64_t total;
	/* The first stands for the nodes themselves, and has no name. */
	VEC(struct branch) branches;
	VEC(uint32_t) chains; /* where the chains worth showing end, the heaviest first */

	VEC(struct branch_walk) walks;
	uint32_t first_walk;
	VEC(uint32_t) paths;
	VEC(struct walk_group) groups;
	VEC(uint32_t) name_groups;
	VEC(struct pending_branch) pending;
};

/* Whether @period is a large enough part of @whole to pass the threshold. */
bool branch_tree_shows(const struct branch_tree *tree, uint64_t period, uint64_t whole);

/*
 * Starts a tree for nodes that have @weight together, out of a @total period. False if that is
 * below the threshold: the tree is then complete, and has no branches but the first.
 */
bool branch_tree_begin(struct branch_tree *tree, struct weight weight, uint64_t total);

/* With the option @children, leave out a node that has another among its callers. */
void branch_tree_add(struct branch_tree *tree, uint32_t node);

void branch_tree_finish(struct branch_tree *tree);

/* Moves what a finished tree has found into one that can only be read. @tree can be built again. */
struct branch_tree branch_tree_take(struct branch_tree *tree);

void branch_tree_deinit(struct branch_tree *tree);

static inline struct bytes branch_tree_name(const struct branch_tree *tree, uint32_t branch)
{
	return intern_key(tree->names, tree->branches.items[branch].name);
}
