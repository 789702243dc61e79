/*
 * The stacks that call chains lead to, so that each distinct chain is walked once.
 *
 * The first walk of a chain claims an entry, which later ones can refer to at once. It is filled
 * when that walk's job leaves, so events must leave in order: none may be parked.
 *
 * A stack's frames belong to the space and the views that it was made in. The cache holds none of
 * these: it gives an entry only to a walk that has the same ones. All of this is for the tracking
 * thread.
 */
#pragma once

#include "format/resolve/job.h"

struct cached_stack {
	struct stack leaf; /* has no frame if the stack is empty */
	/* As in struct walk. The first event to leave with this stack must take the warnings. */
	bool contested;
	struct walk_warnings *warnings;
};

/* NULL if the stack is empty. */
static inline const struct stack *cached_stack_get(const struct cached_stack *entry)
{
	return entry->leaf.frame ? &entry->leaf : NULL;
}

/* All zeroes is an empty cache. */
struct stack_cache {
	struct map stacks;  /* by a walk's @cache_key */
	struct map callers; /* by scope_key() and id, so that stacks share them */
	struct arena arena;
	VEC(struct arena) sites; /* taken over from walkers, for the frames that are not shared */
	size_t sites_size;
	uint64_t latest; /* the time of the latest walk in it that met dated JIT names */
	uint64_t last_space;
	VEC(const struct stack *) path;
};

/*
 * Gives @walk an entry, unless it is not for the cache. If the entry is new, the walk must go into
 * a job that stack_cache_learn() will get; if not, the walk is done. Entries last until the cache
 * is cleared.
 */
void stack_cache_look_up(struct stack_cache *cache, struct walk *walk);

/* The same in steps, for many walks that differ only in their addresses and have no dated names. */
uint64_t stack_cache_setting(struct stack_cache *cache, const struct walk *walk);
uint64_t stack_cache_key(uint64_t setting, const struct raw_stack *stack);

PREFETCHES void stack_cache_prefetch(const struct stack_cache *cache, uint64_t key)
{
	map_prefetch(&cache->stacks, key);
}

static inline struct cached_stack *stack_cache_get(const struct stack_cache *cache, uint64_t key)
{
	return map_get_pointer(&cache->stacks, key);
}

/* Gives @walk a new entry, for its @cache_key. */
void stack_cache_claim(struct stack_cache *cache, struct walk *walk);

/* Fills the entries of the walks that @job has made. */
void stack_cache_learn(struct stack_cache *cache, struct job *job);

/* In bytes. */
static inline size_t stack_cache_size(const struct stack_cache *cache)
{
	return cache->arena.held + cache->sites_size +
	       (cache->stacks.count + cache->callers.count) * sizeof(struct map_entry);
}

void stack_cache_clear(struct stack_cache *cache);
void stack_cache_deinit(struct stack_cache *cache);
