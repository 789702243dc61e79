/*
 * A segment that was never encoded: events from a sink, copied with their definitions and numbered
 * as a reader would have. One thread builds it and another reads it, through a struct segment.
 */
#pragma once

#include "format/base/error.h"
#include "format/base/intern.h"
#include "format/container/definitions.h"

/*
 * Each batch defines its stacks anew, which favours large ones. But a reader cannot start on one
 * before it is full, and the memory of a small one is used again.
 */
#define BATCH_MAX_ROWS 80000
#define BATCH_MAX_SIZE (16 * MiB)

struct batch_row {
	uint64_t time;
	const struct stack *stack;
	uint32_t period;
	uint32_t context : 31; /* an index */
	/* It has more than this, or a larger period: see the next of the batch's @details. */
	uint32_t has_details : 1;
};

struct event_batch {
	struct definitions definitions;
	VEC(struct event) contexts; /* with only what the events of each share */
	VEC(struct batch_row) rows;
	VEC(const struct event *) details;
};

/* About the memory that it takes. */
static inline size_t event_batch_size(const struct event_batch *batch)
{
	return batch->definitions.arena.held + batch->contexts.count * sizeof(struct event) +
	       batch->rows.count * sizeof(struct batch_row);
}

static inline bool event_batch_is_full(const struct event_batch *batch)
{
	return batch->rows.count >= BATCH_MAX_ROWS || event_batch_size(batch) >= BATCH_MAX_SIZE;
}

/* Starts to fetch the innermost nodes and frames of the rows that come some way after @row. */
PREFETCHES void event_batch_prefetch(const struct event_batch *batch, size_t row)
{
	const size_t step = 8;

	if (row + 2 * step >= batch->rows.count)
		return;

	const struct stack *near = batch->rows.items[row + step].stack;

	__builtin_prefetch(batch->rows.items[row + 2 * step].stack);
	if (near)
		__builtin_prefetch(near->frame);
}

/* Accepts NULL. */
void event_batch_destroy(struct event_batch *batch);

/* A context, by the ids of the handles that its events come with. */
struct recent_context {
	uint64_t key[5];
	uint32_t id; /* 1 + its index; 0 if the slot is empty */
};

/* All zeroes is a new one. */
struct batch_builder {
	struct event_batch *batch;	      /* NULL until it has an event */
	struct map copies[RECORD_STACKS + 1]; /* by the id of the original's handle */
	struct intern contexts;
	struct recent_context recent[64]; /* spare most events the look-ups in the others */
	VEC(const struct stack *) path;
};

/* Fails for an event that a trace could not hold either. Its stacks are within the depth limit. */
struct error *batch_builder_add(struct batch_builder *builder, const struct run *run,
				const struct event *event);

/* Fetches the memory that adding events with @stacks will read. It overwrites that array. */
void batch_builder_expect(const struct batch_builder *builder, const struct stack **stacks,
			  size_t count);

/* The batch so far, for the caller to destroy; or NULL. The next event starts another. */
struct event_batch *batch_builder_take(struct batch_builder *builder);

void batch_builder_deinit(struct batch_builder *builder);
