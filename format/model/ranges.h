/* A set of moments, as sorted ranges that do not overlap. All zeroes is an empty set. */
#pragma once

#include "format/model/event.h"

struct time_ranges {
	struct time_range *items;
	size_t count, capacity;
};

/* Quickest in the order of time. */
void time_ranges_add(struct time_ranges *ranges, struct time_range range);

bool time_ranges_overlap(const struct time_ranges *ranges, struct time_range range);
