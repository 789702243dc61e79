/* The rows of --span: durations by the keys of -s, and the slowest spans with their paths. */
#pragma once

#include "format/span/contrast.h"
#include "format/span/search.h"
#include "format/span/slow.h"
#include "report/grouping.h"
#include "report/latency.h"
#include "report/notices.h"

/* Rows beyond these have no slowest spans, whose paths would be most of the trace. */
#define SPAN_ROWS_EXPLAINED 100

struct span_row {
	const struct keyset *keys;
	const char *name;
	struct row_key key;
	uint64_t counts[SPAN_OUTCOMES], nested, joined;
	uint64_t time;
	struct latencies latencies;
	uint64_t histogram[MAGNITUDES];
	struct contrast contrast;
	struct slow_spans slowest;
};

/* What a pass over the trace has summed. */
struct span_sums {
	struct grouping grouping;
	struct map by_group; /* of rows, by group and frame */
	struct intern row_ids;
	VEC(struct span_row *) rows; /* in the end, by their slowest span */
	struct activity activity;
};

/* Set the first three members, and zero the rest. */
struct span_rows {
	const struct span_spec *spec;
	struct keyset *keys;
	size_t slowest; /* how many to keep in a row */

	struct span_search *search;
	struct span_sums sums;
	struct notices notices, pending_notices;
	bool rereading;
	struct timeline timeline; /* for slow_spans_explain() */
};

/* @reader is a new one for @inputs, which span_search_prepare() has seen. */
struct error *span_rows_read(struct span_rows *rows, const struct reader_options *inputs,
			     struct trace_reader *reader);

/* The slowest of all rows together. The caller frees only the list. */
struct slow_spans span_rows_slowest(const struct span_rows *rows);

void span_rows_deinit(struct span_rows *rows);

/* The magnitude from which the spans of a row count as slow; MAGNITUDES if none does. */
unsigned span_row_slow_magnitude(const struct span_row *row);

/* Adds the few functions that stand out most in the slow spans of @row. */
void span_row_functions(const struct span_rows *rows, const struct span_row *row,
			struct contrast_rows *functions);
