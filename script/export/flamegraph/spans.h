/*
 * The spans of the page: those of --span, or else the function calls. The slowest come with their
 * critical paths, for which the inputs are read again.
 */
#pragma once

#include "format/span/search.h"
#include "format/span/slow.h"
#include "script/export/flamegraph/lanes.h"

/* Set the first member, and zero the rest. */
struct page_spans {
	struct lanes *lanes;

	struct span_spec calls; /* stands in for --span */
	const struct span_spec *spec;
	bool read_once; /* there are calls, but the inputs cannot be read again */
	struct reader_options inputs, quiet_inputs;
	struct trace_reader *reader;
	struct span_search *search;

	uint64_t counts[SPAN_OUTCOMES];
	struct intern names;
	VEC(struct slow_spans) by_name;
	struct slow_spans slowest; /* of those, the ones that the page lists */
	struct timeline timeline;
};

/* After the main pass, which @summary describes. Adds to the lanes. */
struct error *page_spans_find(struct page_spans *spans, const struct trace_summary *summary);

/* Members of the timeline. */
void page_spans_put(const struct page_spans *spans, struct output *output);
void page_spans_deinit(struct page_spans *spans);
