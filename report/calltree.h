/* The call chains of one row, as a tree that holds only the branches worth showing. */
#pragma once

#include "report/profile.h"

enum chain_layout {
	CHAINS_NONE,
	CHAINS_GRAPH,
	CHAINS_FRACTAL, /* a graph whose shares are of the parent, and not of the total */
	CHAINS_FLAT,
	CHAINS_FOLDED,
};

enum chain_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct chain_options {
	enum chain_layout layout;
	enum chain_value value;
	bool callee_first;
	double threshold; /* percent */
	uint64_t limit;	  /* of the chains of a row; 0 for none */
};

/* The children of a branch are consecutive, the heaviest first. */
struct branch {
	uint32_t label, parent, first_child, children;
	struct weight weight;
	struct weight ending; /* of the chains that go no further */
};

/* Set the first three members and zero the rest. It can be built again and again. */
struct call_tree {
	const struct profile *profile;
	const struct chain_options *options;
	bool children; /* the row's callees count */

	uint64_t total;		     /* the period of the whole metric */
	VEC(struct branch) branches; /* the first is the row itself and has no label */
	VEC(uint32_t) chains;	     /* where the chains worth showing end, the heaviest first */

	VEC(struct strand) strands;
	VEC(uint32_t) routes;
	VEC(struct bundle) bundles;
	VEC(uint32_t) label_bundles;
	VEC(struct opening) openings;
};

void call_tree_build(struct call_tree *tree, const struct row *row);
void call_tree_deinit(struct call_tree *tree);

/* In the layout of the options; nothing if no branch is worth showing. */
void call_tree_print(const struct call_tree *tree, struct output *output);

/* An array of {"frames", "samples", "period"}. */
void call_tree_json(const struct call_tree *tree, struct buf *out);

/* Whether @period is a large enough part of @whole. */
static inline bool call_tree_shows(const struct call_tree *tree, uint64_t period, uint64_t whole)
{
	return percent_of(period, whole) >= tree->options->threshold;
}
