/*
 * A hash table of ids, for objects that their owner keeps in an array. It holds no keys, so a slot
 * takes 8 bytes. An id is never 0. All zeroes is an empty table.
 */
#pragma once

#include "format/base/prefetch.h"

struct id_slot {
	uint32_t hash, id;
};

struct id_table {
	struct id_slot *slots;
	size_t count, capacity;
};

static inline uint32_t hash_number(uint64_t number)
{
	return (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* The id that has the hash @wanted and meets @condition, or 0. Declares @candidate for that. */
#define id_table_find(table, wanted, candidate, condition)                               \
	({                                                                               \
		const struct id_table *searched = (table);                               \
		const uint32_t searched_hash = (wanted);                                 \
		uint32_t candidate = 0; /* NOLINT(*-macro-parentheses) */                \
		for (size_t probe = searched_hash; searched->count; probe++) {           \
			const struct id_slot probed =                                    \
				searched->slots[probe & (searched->capacity - 1)];       \
			(candidate) = probed.id;                                         \
			if (!probed.id || (probed.hash == searched_hash && (condition))) \
				break;                                                   \
		}                                                                        \
		(candidate);                                                             \
	})

/* Starts to fetch the memory that a search for @hash will read first. */
PREFETCHES void id_table_prefetch(const struct id_table *table, uint32_t hash)
{
	if (table->count)
		prefetch_range(&table->slots[hash & (table->capacity - 1)],
			       4 * sizeof(*table->slots));
}

/* The first id that has @hash, or 0. It reads no object, so it tells which one to prefetch. */
static inline uint32_t id_table_guess(const struct id_table *table, uint32_t hash)
{
	return id_table_find(table, hash, id, true);
}

/* For an object that id_table_find() did not find. */
void id_table_add(struct id_table *table, uint32_t hash, uint32_t id);

/* Empties the table and keeps its memory. */
void id_table_clear(struct id_table *table);
void id_table_deinit(struct id_table *table);
