/* Sorting of large tables of addresses, several times as fast as qsort() alone. */
#pragma once

#include "format/base/mem.h"

#define RADIX_BITS 11

/* Fewer items than this are sorted faster by qsort(). */
#define RADIX_MIN_COUNT 1024

static inline uint64_t radix_key(const void *items, size_t index, size_t size)
{
	return *(const uint64_t *)((const char *)items + index * size);
}

/*
 * Sorts @count items of @size bytes by their first member, a uint64_t. It is stable, and skips the
 * digits that all keys share. It is inline so that items are copied at a constant size.
 */
static inline void radix_sort(void *items, size_t count, size_t size)
{
	const uint64_t mask = (1 << RADIX_BITS) - 1;
	AUTO_FREE char *scratch = mem_resize(NULL, count, size);
	char *from = items, *to = scratch;
	uint64_t differing = 0;

	for (size_t i = 0; i < count; i++)
		differing |= radix_key(items, i, size) ^ radix_key(items, 0, size);
	for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
		size_t next[(1 << RADIX_BITS) + 1] = { 0 };

		if (!(differing >> shift & mask))
			continue;
		for (size_t i = 0; i < count; i++)
			next[(radix_key(from, i, size) >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < count; i++)
			memcpy(to + size * next[radix_key(from, i, size) >> shift & mask]++,
			       from + size * i, size);
		to = from;
		from = to == items ? scratch : items;
	}
	if (from != items)
		memcpy(items, from, count * size);
}
