/* The side of a segment that a reader drives: filling it with chunks, and settling it. */
#pragma once

#include "format/base/error.h"
#include "format/container/chunk.h"
#include "format/container/eventbatch.h"
#include "format/container/inliner.h"
#include "format/container/segment.h"
#include "format/container/summary.h"
#include "format/query/filter.h"

/* The file that a segment's chunks are from. */
struct chunk_origin {
	uint32_t input; /* its place among those that are read */
	const char *name;
	uint32_t repeats; /* events with any of these flags are in a neighbouring part too */
};

/* One object serves any number of segments in turn. Both arguments must outlive it. */
struct segment *segment_create(const struct filter *filter, const struct source_request *source);
void segment_destroy(struct segment *segment);

void segment_begin(struct segment *segment, const struct run *run, uint64_t number);

/*
 * Copies the next data chunk. It is decompressed only if it, or a later one, can hold an event
 * that the filter wants. segment_next() may have more to give afterwards.
 */
void segment_add_chunk(struct segment *segment, const struct chunk *chunk,
		       const struct chunk_origin *origin);

/* Takes over @batch, which is all of the segment. */
void segment_add_batch(struct segment *segment, struct event_batch *batch);

/*
 * Optional, once no more events will be taken: frees what only decoding needs, half of a segment's
 * memory. The definitions stay.
 */
void segment_end(struct segment *segment);

/* Adds what decoding found to @summary. Fails if the segment needs a newer kt. */
struct error *segment_settle(struct segment *segment, struct trace_summary *summary);
