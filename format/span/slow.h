/* The slowest spans of a search, and their critical paths. */
#pragma once

#include "format/input/reader.h"
#include "format/span/path.h"
#include "format/span/span.h"

struct slow_span {
	struct event start, end; /* as in struct span. @end has no schema if there is none. */
	struct buf data;	 /* of both */
	const struct task *thread;
	const char *name;
	struct critical_path path;
};

struct slow_spans {
	struct slow_span **items; /* the slowest first */
	size_t count, capacity;
};

/* Keeps a copy of a whole span if it is among the @most slowest. @name must outlive the list. */
void slow_spans_offer(struct slow_spans *slowest, const char *name, const struct span *span,
		      size_t most);

/* For a list that slow_spans_offer() filled, which owns its spans. */
void slow_spans_deinit(struct slow_spans *slowest);

/* For a list that was gathered from several. */
void slow_spans_sort(struct slow_spans *spans);

/*
 * Reads the times around @spans again, into the empty @timeline, and fills in their paths. If that
 * would hold more than @most_events, it stops with @timeline->size above that, and finds no path.
 */
struct error *slow_spans_explain(const struct slow_spans *spans,
				 const struct reader_options *inputs, struct timeline *timeline,
				 size_t most_events);
