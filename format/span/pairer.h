/*
 * Pairs starts with ends that have the same key, within one run. An event counts at the moment
 * that it ends, which is also the order in which events must be given. Every start and every end
 * reaches the sink once: in a whole span, as joined to one, or on its own.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/ranges.h"
#include "format/span/span.h"

/* Of starts with one key. Beyond it, the older half are given up as unmatched. */
#define SPAN_MAX_NESTING 4096

struct span_key {
	uint64_t slot;	 /* a thread, a descriptor, or the hash of --span-key */
	uint64_t holder; /* what is in the slot, as a descriptor's socket; 0 if that is not known */
};

/* Set the first three members, and zero the rest. */
struct pairer {
	struct span_sink sink;
	const struct time_ranges *gaps; /* when events may be missing. No span overlaps these. */
	/* A start while a span is open is more of the same request. Otherwise it nests. */
	bool joins;

	struct map open; /* the innermost open span, by slot */
	struct open_span *spare;
};

/* The definitions of @event must last until its span is over. Its data is copied. */
void pairer_start(struct pairer *pairer, struct span_key key, const struct event *event);
void pairer_end(struct pairer *pairer, struct span_key key, const struct event *event);

/* Gives up the open spans of a slot that is gone at @time, as a thread that has exited. */
void pairer_abandon(struct pairer *pairer, uint64_t slot, uint64_t time);

/* Gives up all open spans, at the end of a run or at a pause, which is at @time. */
void pairer_finish(struct pairer *pairer, uint64_t time);
void pairer_deinit(struct pairer *pairer);
