#include "format/perfdata/blocks.h"

#include "format/base/mem.h"

#define BLOCK_ROOM (PERF_BLOCK_SIZE - offsetof(struct perf_block, data))

static struct perf_block *block_create(struct perf_pool *pool)
{
	struct perf_block *block = pool->free;

	if (block)
		pool->free = block->next_free;
	else
		block = aligned_alloc(PERF_BLOCK_SIZE, PERF_BLOCK_SIZE);
	if (!block)
		mem_exhausted();
	*block = (struct perf_block){ .holders = 1 };
	pool->used += PERF_BLOCK_SIZE;
	return block;
}

void perf_block_release(struct perf_pool *pool, struct perf_block *block)
{
	if (!block || --block->holders)
		return;
	block->next_free = pool->free;
	pool->free = block;
	pool->used -= PERF_BLOCK_SIZE;
}

struct perf_section perf_record_origin(struct bytes record)
{
	const struct perf_block *block = perf_block_of(record.data);

	if (block->unpacked)
		return block->origin;
	return (struct perf_section){ block->origin.offset + (record.data - block->data),
				      record.size };
}

size_t perf_window_make_room(struct perf_window *window, struct perf_pool *pool)
{
	if (!window->block || window->end == BLOCK_ROOM) {
		struct bytes rest = perf_window_bytes(window);
		struct perf_block *block = block_create(pool);

		memcpy(block->data, rest.data, rest.size);
		perf_block_release(pool, window->block);
		*window = (struct perf_window){ .block = block, .end = rest.size };
	}
	return BLOCK_ROOM - window->end;
}

void perf_pool_deinit(struct perf_pool *pool)
{
	while (pool->free) {
		struct perf_block *block = pool->free;

		pool->free = block->next_free;
		free(block);
	}
}
