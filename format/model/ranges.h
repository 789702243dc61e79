/* A set of moments, as sorted ranges that do not overlap. All zeroes is an empty set. */
#pragma once

#include "format/base/vec.h"

/* Both ends are included. */
struct time_range {
	uint64_t first, last;
};

struct time_ranges {
	struct time_range *items;
	size_t count, capacity;
};

/* Quickest in the order of time. */
void time_ranges_add(struct time_ranges *ranges, struct time_range range);

/* The first of them that overlaps @range, or NULL. */
const struct time_range *time_ranges_find(const struct time_ranges *ranges,
					  struct time_range range);

bool time_ranges_overlap(const struct time_ranges *ranges, struct time_range range);

/* How much of @range they cover. */
uint64_t time_ranges_cover(const struct time_ranges *ranges, struct time_range range);
