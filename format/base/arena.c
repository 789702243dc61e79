#include "format/base/arena.h"

/* Blocks grow with the arena, so that a nearly empty one is cheap. */
#define BLOCK_MIN (1 * KiB)
#define BLOCK_MAX (64 * KiB)

struct arena_block {
	struct arena_block *older;
	uint64_t data[];
};

static uint8_t *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = mem_zalloc(1, sizeof(*block) + size);

	block->older = arena->blocks;
	arena->blocks = block;
	arena->held += size;
	return (uint8_t *)block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		mem_exhausted();
	size = roundup(size ?: 1, sizeof(uint64_t));
	if (size > arena->left) {
		size_t block_size = MIN(MAX(arena->held, BLOCK_MIN), BLOCK_MAX);

		if (size > block_size / 4)
			return add_block(arena, size);
		arena->next = add_block(arena, block_size);
		arena->left = block_size;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

char *arena_string(struct arena *arena, struct bytes bytes)
{
	char *copy = arena_alloc(arena, bytes.size + 1);

	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	return copy;
}

struct bytes arena_bytes(struct arena *arena, struct bytes bytes)
{
	return bytes_of(arena_string(arena, bytes), bytes.size);
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_string(arena, bytes_of_string(string));
}

void arena_clear(struct arena *arena)
{
	const size_t size = arena->held;

	if (!size)
		return;
	if (arena->blocks->older) {
		arena_deinit(arena);
		add_block(arena, size);
	} else {
		memset(arena->blocks->data, 0, size - arena->left);
	}
	arena->next = (uint8_t *)arena->blocks->data;
	arena->left = size;
}

void arena_deinit(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
