/* Many small objects that are freed together and never move. All zeroes is an empty arena. */
#pragma once

#include "format/base/mem.h"

struct arena {
	struct arena_block *blocks;
	uint8_t *next;
	size_t left;
	size_t held; /* bytes taken from the allocator */
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
RETURNS_NONNULL void *arena_alloc(struct arena *arena, size_t size);
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

struct bytes arena_bytes(struct arena *arena, struct bytes bytes);

/* A copy with a NUL after it. */
RETURNS_NONNULL char *arena_string(struct arena *arena, struct bytes bytes);
RETURNS_NONNULL char *arena_strdup(struct arena *arena, const char *string);

/* Empties it, but keeps enough memory to be filled again without the allocator. */
void arena_clear(struct arena *arena);

/* Frees everything. The arena is empty and usable afterwards. */
void arena_deinit(struct arena *arena);
