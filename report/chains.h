/* The call chains of one row, in the layouts of -g. */
#pragma once

#include "format/profile/branches.h"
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

/* It can be built for one row after another. */
struct row_chains {
	const struct profile *profile;
	const struct chain_options *options;
	struct branch_tree tree;
};

/* @children: the callees of a row count. */
void row_chains_init(struct row_chains *chains, const struct profile *profile,
		     const struct chain_options *options, bool children);
void row_chains_deinit(struct row_chains *chains);

/* If not, @row has no chains worth showing. */
bool row_chains_pass_threshold(const struct row_chains *chains, const struct row *row);

void row_chains_build(struct row_chains *chains, const struct row *row);

/* In the layout of the options; nothing if no branch is worth showing. */
void row_chains_print(const struct row_chains *chains, struct output *output);

/* An array of {"frames", "samples", "period"}. */
void row_chains_json(const struct row_chains *chains, struct output *output);
