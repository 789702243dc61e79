/*
 * The stacks that call chains have led to, so that a chain that comes again needs no walk.
 *
 * A stack's frames belong to the space and the views that it was made in. The cache holds none of
 * these: it gives a stack only to a walk that holds the same ones. All of this is for the tracking
 * thread.
 */
#pragma once

#include "format/resolve/job.h"

/* All zeroes is an empty cache. */
struct stack_cache {
	struct map stacks; /* by a walk's @cache_key */
	struct map nodes;  /* by scope_key() and id, so that stacks share their callers */
	struct arena arena;
	uint64_t latest; /* the time of the latest walk in it */
	uint64_t last_space;
	VEC(const struct stack *) path;
};

/*
 * Before @job starts: gives its walks the stacks that are known, which last until the cache is
 * cleared, and leaves it only the others to make.
 */
void stack_cache_apply(struct stack_cache *cache, struct job *job);

/* Once it has finished: copies the stacks that the same chains are sure to lead to again. */
void stack_cache_learn(struct stack_cache *cache, const struct job *job);

/* In bytes. */
static inline size_t stack_cache_size(const struct stack_cache *cache)
{
	return cache->arena.held +
	       (cache->stacks.count + cache->nodes.count) * sizeof(struct map_entry);
}

void stack_cache_clear(struct stack_cache *cache);
void stack_cache_deinit(struct stack_cache *cache);
