/* The memory of --keep: the newest stretch of a recording, as compressed chunks. */
#pragma once

#include "format/container/chunk.h"

/* Chunks in memory. One thread adds to it, and another may read @size meanwhile. */
struct chunk_list {
	struct chunk_sink sink;
	VEC(struct chunk) chunks; /* each owns its body */
	_Atomic uint64_t size;
};

/* The list takes a writer's DATA and NAMES chunks through its @sink. */
void chunk_list_init(struct chunk_list *list);
void chunk_list_deinit(struct chunk_list *list);

struct error *chunk_list_replay(const struct chunk_list *list, struct chunk_sink *sink);

/* The events from one cut to the next. A dump can start at any piece. */
struct piece {
	_Atomic unsigned users;
	uint64_t start_time;
	struct chunk_list opening; /* the restated events, which only a dump's first piece needs */
	struct chunk_list events;
};

/* Oldest first. All zeroes is an empty one. Only its last piece still changes. */
struct ring {
	struct piece **items;
	size_t count, capacity;
};

struct piece *ring_add_piece(struct ring *ring, uint64_t start_time);

/* Drops the pieces that end before @time. */
void ring_drop_before(struct ring *ring, uint64_t time);

/* Drops pieces until the rest fit in @size, but leaves @least. Returns whether it dropped any. */
bool ring_shrink(struct ring *ring, uint64_t size, size_t least);

/* The size of the pieces that have events from @time on. */
uint64_t ring_size_since(const struct ring *ring, uint64_t time);

/* A ring with the same pieces, which stay in memory until both have let go of them. */
struct ring ring_share(const struct ring *ring);

/* How many bytes ring_replay() gives. */
uint64_t ring_replay_size(const struct ring *ring);

/* Gives @sink the opening of the first piece and the events of all. Frees each when it is done. */
struct error *ring_replay(struct ring *ring, struct chunk_sink *sink);

void ring_deinit(struct ring *ring);
