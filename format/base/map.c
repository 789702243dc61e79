#include "format/base/map.h"

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	/*
	 * calloc() would leave fresh pages to fault twice: when they are probed, and when filled.
	 */
	map->entries = mem_resize(NULL, map->capacity, sizeof(*map->entries));
	memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map_for_each(entry, &old)
		*map_probe(map, entry->key) = *entry;
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, uintptr_t value)
{
	if (map->count >= map->capacity / 8 * 5)
		grow(map);

	struct map_entry *entry = map_probe(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){ .key = key, .value = value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = map_probe(map, key) - map->entries;

	/* Pull back each later entry whose probe sequence crosses the hole. */
	for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
		size_t home = map_home(map, map->entries[slot].key);

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			map->entries[hole] = map->entries[slot];
			hole = slot;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
	for (size_t slot = entry ? entry - map->entries + 1 : 0; slot < map->capacity; slot++)
		if (map->entries[slot].value)
			return &map->entries[slot];
	return NULL;
}
