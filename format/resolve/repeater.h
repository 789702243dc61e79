/*
 * The short way into a job for most samples of a perf.data.
 *
 * As long as no record changes a task or a mapping, the samples of one thread and event differ only
 * in their time, period, CPU and addresses. The first of them is tracked as usual, and becomes the
 * model for the others in its job. Those are added as repeats, with a stack from the cache. The
 * model holds the space and the views that their frames belong to.
 *
 * All of this is for the tracking thread.
 */
#pragma once

#include "format/resolve/stackcache.h"

#define REPEATER_MODELS 256
/*
 * Each look-up in the stack cache misses the CPU's, so this many are prefetched and made together.
 */
#define REPEATER_LOOKUPS 16

/* All that a sample must share with its model. It has no padding. */
struct sample_traits {
	const struct schema *schema;
	uint64_t cgroup;
	int32_t pid, tid;
	uint32_t mode, chain_limit;
};

/* All zeroes but for @cache is a new one. */
struct repeater {
	struct stack_cache *cache;
	struct job *job; /* that the models are in; NULL if there are none */
	uint64_t epoch;	 /* models of an earlier one are void */
	struct sample_model {
		struct sample_traits traits;
		uint64_t epoch;
		uint64_t setting; /* of its walk, for the cache */
		uint32_t index;	  /* in the job's events */
	} models[REPEATER_MODELS];

	/* For the job's last repeats, which have no stacks yet. */
	struct chain_lookup {
		uint64_t key, ip;
		struct buf chain;
	} lookups[REPEATER_LOOKUPS];
	size_t lookup_count;
};

/* Whether @raw is a sample with no more than an address or a call chain. */
static inline bool raw_is_bare_sample(const struct raw_event *raw)
{
	const struct raw_stack *stack = &raw->stack;

	return raw->type == RAW_MEASURED && raw->event_type == EVENT_SAMPLE &&
	       stack->mode != RAW_MODE_NONE &&
	       !(raw->flags | raw->parts | raw->untraced | raw->peer.present | stack->deferred |
		 stack->in_hook | stack->in_interrupt | stack->has_memory | stack->shortened) &&
	       !(raw->data.size | raw->futex | stack->regs.size | stack->script.size);
}

/* Makes the last event of @job a model. It came from @raw, a bare sample. */
void repeater_add_model(struct repeater *repeater, struct job *job, const struct raw_event *raw);

/* Adds the bare sample @raw to the job. False if it has no model there, or the job is full. */
bool repeater_add(struct repeater *repeater, const struct raw_event *raw);

/* Completes the repeats so far, and forgets the models. Call it before the job starts, too. */
void repeater_reset(struct repeater *repeater);

void repeater_deinit(struct repeater *repeater);
