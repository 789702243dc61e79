/*
 * Who calls whom in the two builds, as far as moved cost needs it. Rows are the ids of candidates.
 * A row's callers are the nearest ones that both builds have, so they stay the same when the
 * functions in between are renamed or inlined. 0 is the caller of the outermost.
 */
#pragma once

#include "report/gate/comparison.h"

struct call_edge {
	uint32_t caller;
	uint32_t next;	     /* the callee's next call, as an index + 1; or 0 */
	double costs[SIDES]; /* in a run: what the callee's row is charged for below this caller */
};

struct calls {
	VEC(struct call_edge) items;
	struct map ids;	     /* by caller and callee, to index + 1 */
	VEC(uint32_t) first; /* by callee, as @next */
};

struct calls calls_of(const struct comparison *comparison);
void calls_deinit(struct calls *calls);

/* The cost of @callee below @caller, if nearly only @side makes that call; otherwise 0. */
double calls_only_on(const struct calls *calls, enum side side, uint32_t caller, uint32_t callee);

/* Whether one of the two calls the other, or they have a caller in common. */
bool calls_are_near(const struct calls *calls, uint32_t a, uint32_t b);

/* The caller below which @callee costs most in the new build. */
uint32_t calls_main_caller(const struct calls *calls, uint32_t callee);
