/*
 * Turns what was captured of a stack into frames. It stops, and says why, rather than guess.
 *
 * This is the workers' part. A walk carries all that it needs of its process, as that was at the
 * event, so walks can be made on any thread and in any order with the same result.
 */
#pragma once

#include "format/resolve/jit.h"
#include "format/resolve/kernel.h"
#include "format/resolve/memo.h"
#include "format/resolve/space.h"

/* A new member that steers the walk, here or in @raw, must go into walk_conditions(). */
struct walk {
	struct raw_stack raw;
	uint64_t time;
	uint64_t variable; /* an address in the process's data that wants a name; or 0 */
	int32_t pid;
	bool whole;    /* otherwise only the innermost frame is wanted */
	bool complete; /* no mapping is missing from @space */
	bool exited;   /* the thread is on its way out */
	bool main_thread;
	bool in_exec;  /* its user registers are those of the program before */
	bool outdated; /* @space is that of a later program */
	struct space *space;
	struct jit_view *jit;	    /* NULL if @space has no anonymous code */
	struct kernel_view *kernel; /* NULL if @raw has no kernel address */

	uint64_t cache_key;	     /* 0 if its stack is not for the cache */
	struct cached_stack *cached; /* where the cache has or will have that; or NULL */

	/* The result. */
	bool done;
	const struct stack *stack;  /* NULL if it has no frame */
	struct bytes variable_name; /* empty if it has none */
	/*
	 * A binary that was not loaded. Its frames in @stack have no names, and end the unwinding.
	 */
	struct binary *awaited;
	bool contested;	  /* it went through a mapping that is */
	bool provisional; /* it met a site that is not shared, and lies in the walker's scratch */
	struct walk_warnings {
		struct warnings *warnings;
		struct walk_warnings *next;
	} * warnings;
};

/* All that steers @walk, beside what was captured, its space, its views and its time. */
static inline uint64_t walk_conditions(const struct walk *walk)
{
	const struct raw_stack *raw = &walk->raw;
	const uint32_t flags = raw->deferred | raw->in_hook << 1 | raw->in_interrupt << 2 |
			       raw->has_memory << 3 | raw->shortened << 4 | walk->whole << 5 |
			       walk->complete << 6 | walk->exited << 7 | walk->main_thread << 8 |
			       walk->in_exec << 9 | walk->outdated << 10 | raw->mode << 11;

	return map_key(raw->chain_limit, flags);
}

/* A binary that has to be loaded. */
struct wanted_binary {
	struct binary *binary;
	struct mapper mapper;
};

/* Makes walks, one at a time, and keeps their results. It starts zeroed, but for @origin. */
struct walker {
	const struct origin *origin;
	struct arena stacks;
	struct site_store scratch;	  /* the sites that are not shared, and other rarities */
	VEC(struct wanted_binary) wanted; /* by its walks so far */
	struct module *unknown;		  /* in @scratch; NULL until it is needed */
	struct memo memo;

	/* The walk in progress. */
	struct walk *walk;
	VEC(const struct site *) sites; /* leaf first */
	VEC(uint64_t) stack_pointers;	/* of the user sites, if there are interpreted frames */
	const struct mapping *recent;	/* callers tend to be near their callees */
	uint64_t landing;		/* the address that the walk started from */
};

/* @walk, and all that it points to, must stay as it is until the walker is cleared. */
void walker_walk(struct walker *walker, struct walk *walk);

/* Adds to @wanted. */
void walker_want(struct walker *walker, struct binary *binary, struct mapper mapper);

/* What stands for @binary's module while that is not identified: one without an id, in @scratch. */
const struct module *walker_module(struct walker *walker, const struct binary *binary);

/* A site outside all known code. */
const struct site *walker_unknown_site(struct walker *walker, uint64_t address, bool is_return);

/* Frees the results of all walks so far. */
void walker_clear(struct walker *walker);
void walker_deinit(struct walker *walker);

/* For the tracking thread, to prepare a walk. */

/* Whether @stack has anything to walk. */
static inline bool raw_stack_is_present(const struct raw_stack *stack)
{
	return stack->mode != RAW_MODE_NONE || stack->chain.size || stack->regs.size;
}

/* Whether its innermost frame is not the user's. */
bool raw_stack_starts_in_kernel(const struct raw_stack *stack);

bool raw_stack_has_user_part(const struct raw_stack *stack);

/* The innermost address of its user part; false if it has none. */
bool raw_stack_user_pc(const struct raw_stack *stack, const struct arch *arch, uint64_t *pc);
