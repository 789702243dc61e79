/* Lets several parts of a report share one pass over the trace. */
#pragma once

#include "format/input/reader.h"

/*
 * The events of each segment are added to a tally of its own, which @commit then moves into
 * the result. Commits happen one at a time and in the order of the trace, so the result does not
 * depend on the number of threads.
 */
struct consumer {
	void *context;
	uint32_t traits;   /* it gets the events whose kind has any of these */
	size_t tally_size; /* a tally starts as zeroes */
	/* From several threads at once: it may write to @tally only. */
	void (*add)(const void *context, void *tally, const struct event *event);
	/* Optional: does what @add would for each of @samples. */
	void (*add_samples)(const void *context, void *tally, const struct segment *segment,
			    const struct plain_sample *samples, size_t count);
	/* Optional: follows the last event of a segment, and may write to @tally only. */
	void (*end)(const void *context, void *tally, const struct segment *segment);
	/* The segment's definitions are still valid. Leaves @tally ready for another segment. */
	void (*commit)(void *context, void *tally, const struct segment *segment);
	void (*tally_deinit)(void *tally);
};

/* Reads all of @reader, whether or not there are any consumers. */
struct error *consumers_scan(struct trace_reader *reader, unsigned threads,
			     const struct consumer *consumers, size_t count);
