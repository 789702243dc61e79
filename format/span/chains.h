/*
 * Stacks reduced to the names of the program's own functions. A chain is a number that holds for
 * the whole trace; 0 is no stack. All zeroes is an empty table. It serves one reader.
 */
#pragma once

#include "format/base/intern.h"
#include "format/model/event.h"

#define PLACE_DEPTH 4

/* Where a thread was: a function, and the nearest of its callers that have names. NULLs follow. */
struct place {
	const char *functions[PLACE_DEPTH];
};

struct chain_link {
	uint32_t caller;   /* a chain */
	uint32_t function; /* a number in @functions */
};

struct own_chains {
	struct intern functions;
	struct map numbers; /* by link */
	VEC(struct chain_link) links;

	uint64_t segment;
	VEC(uint32_t) by_stack; /* the chain plus 1, by the id of a stack in @segment */
	VEC(const struct stack *) pending;
};

void own_chains_deinit(struct own_chains *chains);

/*
 * @stack is @event's own or its peer's. One with no frame of the program's has stack_own_frame().
 */
uint32_t own_chains_add(struct own_chains *chains, const struct event *event,
			const struct stack *stack);

/* The chain in which @function is called by the chain @caller. */
uint32_t own_chains_extend(struct own_chains *chains, uint32_t caller, const char *function);

struct place own_chains_place(const struct own_chains *chains, uint32_t chain);

/*
 * The time on a CPU that a sample stands for. It is 0 for any other event, and for all but the
 * first sampled event of a run, so that no time counts twice.
 */
uint64_t sample_cpu_time(const struct event *event);
