/*
 * The executable mappings of one process.
 *
 * A space is shared, by a forked process and by the events that wait for a worker, and is copied
 * before a change if it has more than one user. So a worker sees it as it was at its event. Only
 * the tracking thread holds, releases or changes one.
 */
#pragma once

#include "format/resolve/binary.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* in the file, of @start */
	struct binary *binary; /* NULL for anonymous memory */
	bool contested; /* a child that may share this address space mapped something else here */
};

static inline struct mapping mapping_of(const struct raw_mmap *map, struct binary *binary)
{
	return (struct mapping){ map->start, add_saturating(map->start, map->size), map->offset,
				 binary, false };
}

/* Sorted and disjoint. Each holds its binary. */
struct space {
	struct mapping *items;
	size_t count, capacity;
	uint64_t serial; /* given by the stack cache; 0 again after a change */
	uint32_t users;
	bool has_anonymous; /* or generated code, at some time */
};

/* An empty one, for the caller to release. */
struct space *space_create(void);

static inline struct space *space_hold(struct space *space)
{
	space->users++;
	return space;
}

/* Accepts NULL. */
void space_release(struct space *space);

/* Makes *@space one that only its caller has, as the functions that change it require. */
struct space *space_edit(struct space **space);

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

/* NULL if nothing is mapped there. */
const struct mapping *space_find(const struct space *space, uint64_t address);
