/*
 * What the events of a trace add up to.
 *
 * All stacks are merged into one call tree. Each top stands for a metric and an origin, and is
 * labelled with the id of a struct root. The frames below it are labelled with those of spots. A
 * row gathers the nodes under one root that have the same place.
 */
#pragma once

#include "format/profile/tree.h"
#include "report/consumer.h"
#include "report/keys.h"

/* What is summed as the period. Call by call, the source of syscalls has the last three. */
enum measure {
	MEASURE_PERIOD,
	MEASURE_SUM, /* the field of --sum */
	MEASURE_CALLS,
	MEASURE_ERRORS,
	MEASURE_BYTES,
};

/* One kind of event, in all the runs that recorded it under the same name. */
struct metric {
	const struct source *source; /* of the first such run */
	enum measure measure;
	uint32_t identity; /* the same in every profile that shares the keys */
	uint32_t runs, runs_with_stacks;
	struct weight total;
	/* Of MEASURE_SUM: the field, its unit, and the events whose value could not be added. */
	const char *summed;
	enum unit unit;
	uint64_t unsummed;
	uint64_t cuts[CUT_REASONS + 1]; /* samples; the last is for reasons that a newer kt knows */
};

/* Whether --event and --sum leave it in. A name may also select events by their schema. */
static inline bool metric_is_selected(const struct metric *metric, const struct filter *filter)
{
	if (metric->measure == MEASURE_SUM || source_is(metric->source, KIND_INCIDENTAL))
		return metric->total.samples;
	return metric->total.samples || filter_passes_event_name(filter, metric->source->name);
}

struct root {
	uint32_t metric; /* an index */
	uint32_t origin;
	uint32_t run;  /* its number, if runs are kept apart */
	uint32_t call; /* the name of a syscall, as a text of the keys; or 0 */
};

/* How a node of the call tree belongs to its row. */
struct row_link {
	uint32_t next;		/* the row's next node, or 0 */
	uint32_t row : 31;	/* an index */
	uint32_t outermost : 1; /* no caller is in the same row */
};

/* What is kept of a frame. */
struct spot {
	uint32_t place;
	uint32_t label; /* a text of the keys; 0 if stacks are not kept */
};

struct known_spots {
	struct map by_name, by_offset;
};

struct row {
	const struct root *root;
	struct row_key key;
	uint32_t first_node;
	uint32_t depth; /* of its node that is nearest to the root */
	struct weight self;
	struct weight total; /* of the stacks that pass through it, once each */
};

struct profile_options {
	uint32_t traits;   /* of events to take, besides those that always count */
	bool stacks;	   /* keep callers, and not just the innermost frame */
	bool exact_labels; /* tell the frames of one function apart */
	bool merges_sites; /* the sites of a probe are not told from the function that holds them */
	bool by_run;
	bool by_call; /* each syscall has roots of its own, and its errors and bytes count too */
	const struct field_ref *sum; /* weighs each event; may be NULL */
	struct sample_log
		*log; /* gets each event, unless there is a @sum or @by_call; may be NULL */
};

/* Set the first two members and zero the rest. */
struct profile {
	struct keyset *keys;
	struct profile_options options;

	VEC(struct metric) metrics;
	VEC(uint32_t) metric_order; /* their indexes in the order of -e */
	struct call_tree calls;
	VEC(struct row_link) links; /* by node */
	VEC(struct row) rows;
	struct intern commands; /* of the tasks that had events */

	struct intern roots;
	VEC(uint32_t) root_nodes; /* by root id */
	VEC(struct spot) spots;	  /* by id */
	struct id_table spot_ids;
	VEC(uint32_t) spot_labels; /* by spot id */
	struct intern modules;
	VEC(struct known_spots) known_spots; /* by module */
	struct map metric_ids;		     /* identity, to index + 1 */
	const struct run *last_run;
	VEC(uint32_t) source_metrics; /* of that run */
};

/* Once its keys and options are set. */
struct consumer profile_consumer(struct profile *profile);

/* After the scan: makes the rows and the totals. The profile refers to the runs of @summary. */
void profile_finish(struct profile *profile, const struct trace_summary *summary);
void profile_deinit(struct profile *profile);

/* Samples on a CPU if there are any, and otherwise hits of a tracepoint or a probe; or NULL. */
const struct metric *profile_main_metric(const struct profile *profile);

static inline const struct spot *profile_spot(const struct profile *profile, uint32_t node)
{
	return &profile->spots.items[profile->calls.nodes.items[node].label];
}

/* Whether @node is a frame, as opposed to a root. */
static inline bool profile_is_frame(const struct profile *profile, uint32_t node)
{
	return profile->calls.nodes.items[node].parent;
}

/* For the consumer. */

/* How many metrics @source has. They are consecutive. */
unsigned profile_measures(const struct profile *profile, const struct source *source);

/* The index of the first metric of each source of @run. */
const uint32_t *profile_meet_run(struct profile *profile, const struct run *run);
uint32_t profile_add_root(struct profile *profile, struct root root);
uint32_t profile_add_spot(struct profile *profile, struct spot spot);
