/*
 * Sums of events over time, in bounded room. Time is cut into buckets, and events of one series
 * that start in the same bucket and end in the same bucket are one cell. When there are too many
 * cells the buckets widen, from 1 us through 5, 10, 50, 100 and so on, and cells merge. No I/O.
 *
 * A range whose ends are edges of buckets has exact sums, since all the events of a cell lie on the
 * same side of each edge. Like --time, a range includes both of its ends. So a moment is kept as a
 * slot: 2N is the edge at N times the width, and 2N + 1 is all between that edge and the next.
 */
#pragma once

#include "format/base/idtable.h"
#include "format/base/vec.h"

/* Above this many cells the buckets widen, for as long as BUCKETS_WANTED of them remain. */
#define CELLS_WANTED 200000
#define BUCKETS_WANTED 500

/* Above this many, not counting @allowance, they widen down to BUCKETS_LEAST. */
#define CELLS_MOST 700000
#define BUCKETS_LEAST 4

/* Times are held to this distance from 0, which is 9 years. */
#define BUCKETS_TIME_MOST (INT64_C(1) << 58)

/* The detail of a cell whose events differ in it. */
#define DETAIL_MIXED (-1)

/* What the events of a cell have in common. Only the buckets' user knows what these mean. */
struct series {
	uint32_t thread, track, item;
};

struct cell {
	struct cell_key {
		struct series series;
		int32_t first, last; /* slots */
	} key;
	int32_t detail;
	/* Sums. An event's lead is its start, counted from the edge at or before it. */
	uint64_t count, weight, lead, duration;
};

/* All zeroes is an empty one. */
struct buckets {
	size_t allowance; /* for the cells that no widening can merge; the user may raise it */

	int64_t width;
	int64_t first, last; /* of all events */
	VEC(struct cell) cells;
	struct id_table index; /* of cells from 1 */
};

struct bucket_event {
	struct series series;
	int64_t first, last;
	uint64_t weight;
	int32_t detail;
};

void buckets_add(struct buckets *buckets, const struct bucket_event *event);
void buckets_deinit(struct buckets *buckets);
