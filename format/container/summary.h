/* What reading found, beyond the events: the runs, the counts, and all that was wrong. */
#pragma once

#include "format/base/buf.h"
#include "format/model/shortfall.h"
#include "format/query/matches.h"

struct damage {
	uint32_t input;
	const char *input_name;
	uint64_t offset,
		size; /* the bytes that gave nothing; @size is 0 where the input just ends */
	const struct run *run; /* NULL outside any */
	/* What is missing lies between these times. 0 and UINT64_MAX stand for an open end. */
	uint64_t after, before;
	char *cause;
};

struct trace_counts {
	/* Of the segments that were decoded, before filtering. --time skips whole segments. */
	uint64_t events[EVENT_TYPES];
	uint64_t late, unverified;
	uint32_t flags;	  /* that any event has */
	uint64_t skipped; /* chunks, records and events of kinds that a newer kt knows */
	uint64_t segments, chunks;
	uint64_t stored_bytes, raw_bytes;
};

struct trace_summary {
	VEC(struct run *) runs;
	uint32_t baselines; /* the runs of so many inputs are there to be compared with the rest */
	VEC(struct damage) damage; /* in input order; a trace is complete if there is none */
	struct trace_counts counts;
	struct filter_matches matches;
};

/* The sum of the runs' lost events. */
uint64_t trace_summary_lost(const struct trace_summary *summary);

/* The sum over the runs. The caller deinitializes it. */
struct shortfall trace_summary_shortfall(const struct trace_summary *summary);

/* Appends "the trace runs from A to B s", and the same by the wall clock if that is known. */
void trace_summary_describe_times(struct buf *out, const struct trace_summary *summary);

/* Takes over the cause, and marks the run as damaged. */
void trace_summary_add_damage(struct trace_summary *summary, struct damage damage);

void trace_summary_deinit(struct trace_summary *summary);
