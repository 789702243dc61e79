#include "format/resolve/stackcache.h"

#include "format/resolve/fingerprint.h"

/* How many of a new stack's innermost nodes are likely to be new too, or the first known one. */
#define PREFETCH_NODES 3

/* Stands for the space and the views of @walk. */
static uint64_t scope_key(struct stack_cache *cache, const struct walk *walk)
{
	if (!walk->space->serial)
		walk->space->serial = ++cache->last_space;

	return fingerprint(fingerprint(walk->space->serial, jit_view_serial(walk->jit)),
			   kernel_view_serial(walk->kernel));
}

/* All that steers a walk of a bare chain, beside its addresses, its scope and its time. */
static uint64_t conditions_of(const struct walk *walk)
{
	const struct raw_stack *raw = &walk->raw;
	const uint32_t flags = raw->deferred | raw->in_hook << 1 | raw->in_interrupt << 2 |
			       raw->has_memory << 3 | raw->shortened << 4 | walk->whole << 5 |
			       walk->complete << 6 | walk->exited << 7 | walk->main_thread << 8 |
			       walk->in_exec << 9 | walk->outdated << 10 | raw->mode << 11;

	return map_key(raw->chain_limit, flags);
}

static uint64_t walk_key(struct stack_cache *cache, const struct walk *walk)
{
	const struct raw_stack *raw = &walk->raw;

	/* Registers and stack memory hardly ever repeat. */
	if (raw->regs.size || raw->memory.size || raw->script.size || walk->variable)
		return 0;

	const uint64_t setting = fingerprint(scope_key(cache, walk), conditions_of(walk));

	return fingerprint(fingerprint(setting, raw->ip), hash_bytes(raw->chain));
}

void stack_cache_apply(struct stack_cache *cache, struct job *job)
{
	size_t left = 0;

	vec_for_each(walk, &job->walks) {
		(*walk)->cache_key = walk_key(cache, *walk);
		map_prefetch(&cache->stacks, (*walk)->cache_key);
	}
	vec_for_each(entry, &job->walks) {
		struct walk *walk = *entry;

		/* A name of JIT code holds from its first use on, but maybe not before. */
		if (walk->time >= cache->latest)
			walk->stack = map_get_pointer(&cache->stacks, walk->cache_key);
		walk->done = walk->cached = walk->stack;
		if (!walk->cached)
			job->walks.items[left++] = walk;
	}
	job->walks.count = left;
}

static const struct stack *copy_stack(struct stack_cache *cache, const struct stack *stack,
				      uint64_t scope)
{
	const struct stack *caller = NULL;

	cache->path.count = 0;
	for (; stack && !(caller = map_get_pointer(&cache->nodes, scope ^ stack->handle.id));
	     stack = stack->caller)
		vec_push(&cache->path, stack);
	for (size_t i = cache->path.count; i--;) {
		struct stack *copy = arena_new(&cache->arena, struct stack);

		*copy = *cache->path.items[i];
		copy->caller = caller;
		map_put_pointer(&cache->nodes, scope ^ copy->handle.id, copy);
		caller = copy;
	}
	return caller;
}

static bool is_repeatable(const struct walk *walk)
{
	return walk->cache_key && walk->stack && !walk->provisional && !walk->contested &&
	       !walk->warnings;
}

PREFETCHES void prefetch_slots(struct stack_cache *cache, const struct walk *walk)
{
	const uint64_t scope = scope_key(cache, walk);
	const struct stack *node = walk->stack;

	map_prefetch(&cache->stacks, walk->cache_key);
	for (size_t i = 0; node && i < PREFETCH_NODES; i++, node = node->caller)
		map_prefetch(&cache->nodes, scope ^ node->handle.id);
}

void stack_cache_learn(struct stack_cache *cache, const struct job *job)
{
	vec_for_each(walk, &job->walks)
		if (is_repeatable(*walk))
			prefetch_slots(cache, *walk);
	vec_for_each(entry, &job->walks) {
		const struct walk *walk = *entry;

		if (!is_repeatable(walk))
			continue;
		cache->latest = MAX(cache->latest, walk->time);
		map_put_pointer(&cache->stacks, walk->cache_key,
				copy_stack(cache, walk->stack, scope_key(cache, walk)));
	}
}

void stack_cache_clear(struct stack_cache *cache)
{
	map_clear(&cache->stacks);
	map_clear(&cache->nodes);
	arena_clear(&cache->arena);
	cache->latest = 0;
}

void stack_cache_deinit(struct stack_cache *cache)
{
	map_deinit(&cache->stacks);
	map_deinit(&cache->nodes);
	arena_deinit(&cache->arena);
	vec_deinit(&cache->path);
}
