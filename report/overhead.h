/* The main view: a table for each event, of where its samples fell. */
#pragma once

#include "report/chains.h"

enum choice {
	CHOICE_DEFAULT,
	CHOICE_YES,
	CHOICE_NO,
};

struct overhead_options {
	enum choice children;	  /* by default, if the trace has stacks */
	enum choice callee_first; /* by default, if there is no Children column */
	struct chain_options chains;
	bool only_syscalls;
	bool show_samples, show_period;
	bool threaded; /* a second thread may help */
	double percent_limit;
};

/*
 * Whether there is any table to print. Syscalls have a summary of their own, and get a table only
 * where it says more: with call chains, with --sum or with keys that are fields.
 */
bool overhead_has_tables(const struct profile *profile, const struct overhead_options *options);

struct ranked_rows {
	const struct row **items;
	size_t count, capacity;
};

/* The rows of the table of @metric, an index, in their order. The caller frees the list. */
struct ranked_rows overhead_rank(const struct profile *profile,
				 const struct overhead_options *options, uint32_t metric);

/* The remarks above a table: its samples, its total, and its stacks that were cut. */
void overhead_print_remarks(const struct metric *metric, const struct style *style,
			    struct buf *out);

/* In JSON it is the member "events", after a comma. Events that @filter rules out are left out. */
void overhead_print(const struct profile *profile, const struct overhead_options *options,
		    const struct filter *filter, const struct style *style, struct output *output);
