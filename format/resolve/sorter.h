/*
 * Puts records from many nearly ordered streams into one order.
 *
 * Items leave by time, and by arrival where times are equal, but only once the horizon has
 * reached them: the caller's promise that nothing older is still to come. An item that breaks the
 * promise is not dropped. It leaves first at the next chance, marked late.
 */
#pragma once

#include "format/base/vec.h"

struct sorter_item {
	uint64_t time;
	void *record;
};

/* All zeroes is an empty sorter. */
struct sorter {
	VEC(struct sorter_item) items, scratch;
	size_t next;   /* items before this have left */
	size_t sorted; /* items before this are in order */
	uint64_t horizon;
	uint64_t newest; /* the latest time that has left */
};

static inline void sorter_add(struct sorter *sorter, uint64_t time, void *record)
{
	vec_push(&sorter->items, (struct sorter_item){ time, record });
}

/* Lets the items up to and including @horizon leave. The horizon never moves back. */
void sorter_advance(struct sorter *sorter, uint64_t horizon);

/* The next record that sorter_advance() let go, or NULL. */
void *sorter_next(struct sorter *sorter, bool *late);

/* The record that will leave after @distance others, as things stand; or NULL. */
static inline void *sorter_peek(const struct sorter *sorter, size_t distance)
{
	const size_t index = sorter->next + distance;

	return index < sorter->sorted ? sorter->items.items[index].record : NULL;
}

static inline size_t sorter_count(const struct sorter *sorter)
{
	return sorter->items.count - sorter->next;
}

void sorter_deinit(struct sorter *sorter);
