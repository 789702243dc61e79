#include "format/resolve/stackcache.h"

#include "format/base/prefetch.h"
#include "format/resolve/fingerprint.h"

/* How many of a new stack's callers are likely to be new too, or the first known one. */
#define PREFETCH_NODES 3

/* Up to this size XXH3 has no tables to set up, which would cost more than the hashing. */
#define HASH_STEP 240

/* Stands for the space and the views of @walk. */
static uint64_t scope_key(struct stack_cache *cache, const struct walk *walk)
{
	if (!walk->space->serial)
		walk->space->serial = ++cache->last_space;

	return fingerprint(fingerprint(walk->space->serial, jit_view_serial(walk->jit)),
			   kernel_view_serial(walk->kernel));
}

uint64_t stack_cache_setting(struct stack_cache *cache, const struct walk *walk)
{
	return fingerprint(scope_key(cache, walk), walk_conditions(walk));
}

uint64_t stack_cache_key(uint64_t setting, const struct raw_stack *stack)
{
	const struct bytes chain = stack->chain;
	uint64_t key = fingerprint(setting, stack->ip);

	for (size_t at = 0; at < chain.size; at += HASH_STEP)
		key = fingerprint(key, hash_bytes(bytes_of(chain.data + at,
							   MIN(chain.size - at, HASH_STEP))));
	return key;
}

/*
 * A name from a jitdump may hold only for a while. Others get such a chain's entry once its walk
 * has shown that the names hold from then on.
 */
void stack_cache_claim(struct stack_cache *cache, struct walk *walk)
{
	walk->done = false;
	walk->cached = arena_new(&cache->arena, struct cached_stack);
	if (!jit_view_is_dated(walk->jit))
		map_put_pointer(&cache->stacks, walk->cache_key, walk->cached);
}

void stack_cache_look_up(struct stack_cache *cache, struct walk *walk)
{
	const struct raw_stack *raw = &walk->raw;

	/* Registers and stack memory hardly ever repeat. */
	if (raw->regs.size || raw->memory.size || raw->script.size || walk->variable)
		return;
	walk->cache_key = stack_cache_key(stack_cache_setting(cache, walk), raw);
	if (walk->time >= cache->latest || !jit_view_is_dated(walk->jit))
		walk->cached = stack_cache_get(cache, walk->cache_key);
	walk->done = walk->cached;
	if (!walk->done)
		stack_cache_claim(cache, walk);
}

static const struct stack *copy_callers(struct stack_cache *cache, const struct stack *stack,
					uint64_t scope)
{
	const struct stack *caller = NULL;

	cache->path.count = 0;
	for (; stack && !(caller = map_get_pointer(&cache->callers, scope ^ stack->handle.id));
	     stack = stack->caller)
		vec_push(&cache->path, stack);
	for (size_t i = cache->path.count; i--;) {
		struct stack *copy = arena_new(&cache->arena, struct stack);

		*copy = *cache->path.items[i];
		copy->caller = caller;
		map_put_pointer(&cache->callers, scope ^ copy->handle.id, copy);
		caller = copy;
	}
	return caller;
}

static void fill(struct stack_cache *cache, const struct walk *walk)
{
	struct cached_stack *entry = walk->cached;

	if (!walk->provisional && jit_view_is_dated(walk->jit)) {
		map_put_pointer(&cache->stacks, walk->cache_key, entry);
		cache->latest = MAX(cache->latest, walk->time);
	}
	entry->contested = walk->contested;
	entry->warnings = walk->warnings;
	if (!walk->stack)
		return;
	entry->leaf = *walk->stack;
	entry->leaf.caller = copy_callers(cache, walk->stack->caller, scope_key(cache, walk));
}

/* The walks' results are in another CPU's cache, and the slots of their callers in none. */
static void prefetch_callers(struct stack_cache *cache, const struct job *job)
{
	vec_for_each(walk, &job->walks)
		prefetch_range(&(*walk)->space, sizeof(**walk) - offsetof(struct walk, space));
	vec_for_each(walk, &job->walks) {
		if (!(*walk)->cached || !(*walk)->stack)
			continue;
		prefetch_range((*walk)->stack, (1 + PREFETCH_NODES) * sizeof(struct stack));
		__builtin_prefetch((*walk)->cached);
	}
	vec_for_each(walk, &job->walks) {
		if (!(*walk)->cached || !(*walk)->stack)
			continue;

		const uint64_t scope = scope_key(cache, *walk);
		const struct stack *node = (*walk)->stack->caller;

		for (size_t i = 0; node && i < PREFETCH_NODES; i++, node = node->caller)
			map_prefetch(&cache->callers, scope ^ node->handle.id);
	}
}

void stack_cache_learn(struct stack_cache *cache, struct job *job)
{
	struct arena *sites = &job->walker.scratch.arena;
	bool needs_sites = false;

	prefetch_callers(cache, job);
	vec_for_each(each, &job->walks) {
		struct walk *walk = *each;

		if (!walk->cached)
			continue;
		fill(cache, walk);
		needs_sites |= walk->provisional;
	}
	if (!needs_sites)
		return;
	vec_push(&cache->sites, *sites);
	cache->sites_size += sites->held;
	*sites = (struct arena){ 0 };
}

static void free_sites(struct stack_cache *cache)
{
	vec_for_each(arena, &cache->sites)
		arena_deinit(arena);
	vec_deinit(&cache->sites);
	cache->sites_size = 0;
}

void stack_cache_clear(struct stack_cache *cache)
{
	map_clear(&cache->stacks);
	map_clear(&cache->callers);
	arena_deinit(&cache->arena);
	free_sites(cache);
	cache->latest = 0;
}

void stack_cache_deinit(struct stack_cache *cache)
{
	map_deinit(&cache->stacks);
	map_deinit(&cache->callers);
	arena_deinit(&cache->arena);
	free_sites(cache);
	vec_deinit(&cache->path);
}
