/* Views of a trace as a file. In JSON each prints members of the report's object, after a comma. */
#pragma once

#include "report/profile.h"

/* The header of each run: "runs". */
void archive_print_headers(const struct trace_summary *summary, const struct style *style,
			   struct output *output);

/* Each run's state and all the damage: "complete", "runs" and "damage". */
void archive_print_verdict(const struct trace_summary *summary, const struct style *style,
			   struct output *output);

/* Counts of records, and the samples of each event: "stats". */
void archive_print_stats(const struct trace_summary *summary, const struct profile *profile,
			 const struct style *style, struct output *output);
