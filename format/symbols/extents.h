/* Where functions start and end, whether they have names or not. All zeroes is an empty list. */
#pragma once

#include "format/base/vec.h"

struct extent {
	uint64_t start, end;
};

struct extents {
	struct extent *items;
	size_t count, capacity;
};

/* Call before the first look-up. */
void extents_sort(struct extents *extents);

/* The one that holds @address, or NULL. */
const struct extent *extents_find(const struct extents *extents, uint64_t address);

/* The lowest start above @address, or UINT64_MAX. */
uint64_t extents_next_start(const struct extents *extents, uint64_t address);
