#pragma once

#include "format/base/map.h"

#define CACHE_LINE_SIZE 64

/* Starts to fetch @size bytes, at least one, from @start on. They need not be valid memory. */
PREFETCHES void prefetch_range(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE_SIZE)
		__builtin_prefetch((const char *)start + at);
	__builtin_prefetch((const char *)start + size - 1);
}
