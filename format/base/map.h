/*
 * A hash table from 64-bit keys to numbers or pointers. Any key is allowed; a value is never 0
 * or NULL, which is what marks a free slot and what a failed look-up returns. All zeroes is an
 * empty map.
 */
#pragma once

#include "format/base/mem.h"

struct map_entry {
	uint64_t key;
	union {
		uintptr_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

static inline uint64_t map_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return (key ^ key >> 29) & (map->capacity - 1);
}

/* The slot that holds @key, or the free one where it would go. The map must have slots. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t slot = map_home(map, key);

	while (map->entries[slot].value && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return &map->entries[slot];
}

static inline uintptr_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->pointer : NULL;
}

/* For a function that only prefetches. Unless it is inlined early, GCC drops it as having no
 * effect. */
#define PREFETCHES static inline __attribute__((always_inline))

/* Starts to fetch the memory that a look-up of @key will read first. */
PREFETCHES void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->count)
		__builtin_prefetch(&map->entries[map_home(map, key)]);
}

/* Adds or replaces. */
void map_put(struct map *map, uint64_t key, uintptr_t value);

static inline void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key);

/* Empties the map and keeps its memory. */
void map_clear(struct map *map);
void map_deinit(struct map *map);

/* The entry after @entry, or the first after NULL; NULL at the end. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

/* Declares @entry. The order means nothing, and the map must not change meanwhile. */
#define map_for_each(entry, map)                                                              \
	for (struct map_entry *entry = map_next(map, NULL); /* NOLINT(*-macro-parentheses) */ \
	     entry; (entry) = map_next(map, entry))
