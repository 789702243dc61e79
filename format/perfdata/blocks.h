/*
 * Memory for records that wait to be sorted. They stay where they were read or decompressed to,
 * in blocks that are aligned to their size, so that a record's address leads to its block.
 */
#pragma once

#include "format/perfdata/layout.h"

#define PERF_BLOCK_SIZE (512 * KiB)

struct perf_block {
	struct perf_block *next_free;
	size_t holders;
	/* Where in the input it came from: of @data, or else of the compressed records. */
	struct perf_section origin;
	bool unpacked;
	uint8_t data[];
};

/* All zeroes is an empty pool. */
struct perf_pool {
	struct perf_block *free;
	size_t used; /* bytes */
};

/* The end of a stream of bytes: [@at, @end) of @block is there and not yet taken. */
struct perf_window {
	struct perf_block *block;
	size_t at, end;
};

static inline struct perf_block *perf_block_of(const void *record)
{
	return (struct perf_block *)((uintptr_t)record & ~(uintptr_t)(PERF_BLOCK_SIZE - 1));
}

static inline void perf_block_hold(struct perf_block *block)
{
	block->holders++;
}

/* Accepts NULL. */
void perf_block_release(struct perf_pool *pool, struct perf_block *block);

/* The bytes of the input that a record came from, as closely as is known. */
struct perf_section perf_record_origin(struct bytes record);

static inline struct bytes perf_window_bytes(const struct perf_window *window)
{
	if (!window->block)
		return bytes_of("", 0);
	return bytes_of(window->block->data + window->at, window->end - window->at);
}

/* Makes room at @end, in a new block if need be, and returns how much. At most a record is held. */
size_t perf_window_make_room(struct perf_window *window, struct perf_pool *pool);

/* Every block must have been released. */
void perf_pool_deinit(struct perf_pool *pool);
