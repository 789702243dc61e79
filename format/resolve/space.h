/* The executable mappings of one process. All zeroes is an empty address space. */
#pragma once

#include "format/resolve/binary.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* in the file, of @start */
	struct binary *binary; /* NULL for anonymous memory */
	bool contested; /* a child that may share this address space mapped something else here */
};

/* Sorted and disjoint. Each holds its binary. */
struct space {
	struct mapping *items;
	size_t count, capacity;
	size_t recent; /* the index of the last one found: callers tend to be near their callees */
};

/* The highest address that is mapped, or 0. */
static inline uint64_t space_last_address(const struct space *space)
{
	return space->count ? space->items[space->count - 1].end - 1 : 0;
}

/* Replaces whatever @mapping overlaps, as mmap() does. */
void space_map(struct space *space, struct mapping mapping);

/* Adds only the parts of @mapping that are not mapped yet. */
void space_fill(struct space *space, struct mapping mapping);

/* Marks the mappings that @rival would give other names to. */
void space_contest(struct space *space, struct mapping rival);

/* @copy must be empty. */
void space_copy(struct space *copy, const struct space *space);
void space_deinit(struct space *space);

const struct mapping *space_search(struct space *space, uint64_t address);

/* NULL if nothing is mapped there. */
static inline const struct mapping *space_find(struct space *space, uint64_t address)
{
	if (space->recent < space->count) {
		const struct mapping *recent = &space->items[space->recent];

		if (address >= recent->start && address < recent->end)
			return recent;
	}
	return space_search(space, address);
}
