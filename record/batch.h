/* The copies of kernel records on their way from a drain thread to the sink. */
#pragma once

#include <stdatomic.h>

#include "record/feed.h"

/* The memory that all copies hold. Shared by all threads. */
struct budget {
	atomic_size_t used;
	size_t limit;
};

struct record {
	struct block *block;
	struct feed *feed; /* NULL if @data is a struct loss */
	uint64_t time;
	uint64_t size;
	uint8_t data[];
};

struct loss {
	const struct schema *schema;
	int32_t cpu;
	enum loss_cause cause;
	uint64_t count;
	uint64_t time;	/* when it began, or else when it was first noticed */
	uint64_t until; /* when it was last noticed */
	uint64_t since; /* no event before this time is among those lost */
};

/* One thread at a time. */
struct batch {
	struct budget *budget;
	struct block *first, *last;
	size_t block_size;
	uint64_t last_pass; /* when the pass before the one that fills it began */
	/* Summed by kind, so that they take no more room however long the tracking thread is
	 * stalled. */
	VEC(struct loss) losses;
};

/* Appends all of @from to @to, and leaves it empty. */
void batch_move(struct batch *to, struct batch *from);

/* Empties @batch through @visit, which must see to a record_release() for each record. */
void batch_unpack(struct batch *batch, void (*visit)(void *context, struct record *record),
		  void *context);

void record_release(struct budget *budget, struct record *record);
void batch_deinit(struct batch *batch);
