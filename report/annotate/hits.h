/*
 * Where in each function the samples fell. It is gathered in the one pass over the trace, for all
 * functions, and outlives the trace's segments.
 */
#pragma once

#include "format/base/intern.h"
#include "format/profile/tree.h"
#include "report/consumer.h"

/* @self is of the samples taken at a place. @total also has those in the calls made from it. */
struct cost {
	struct weight self, total;
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
	weight_add(&sum->self, cost.self);
	weight_add(&sum->total, cost.total);
}

/* One address under one event. Under recursion, a sample counts for the innermost call only. */
struct hit {
	uint32_t event; /* an index into the events */
	struct frame frame;
	struct cost cost;
};

struct hit_function {
	struct module module;
	struct symbol symbol;
	const struct run *run;	   /* the first that hit it */
	struct function_code code; /* as the trace stores it */
	VEC(struct hit) hits;
};

struct hit_event {
	const char *name;
	struct weight total;
};

/* All zeroes is an empty collection. It refers to the runs of the reader that filled it. */
struct hits {
	VEC(struct hit_event) events;
	VEC(struct hit_function *) functions;

	struct intern event_names, function_keys, hit_keys, texts;
	VEC(uint32_t) hit_indexes;		/* by the id of a key: the index in its function */
	struct intern starts;			/* of the functions that have a name */
	VEC(const struct hit_function *) named; /* by the id of a start, less 1 */
	struct arena arena;
};

struct consumer hits_consumer(struct hits *hits);
void hits_deinit(struct hits *hits);

/* The function with a name that starts at @offset, or NULL. @module is that of a hit_function. */
const struct hit_function *hits_named_at(const struct hits *hits, const struct module *module,
					 uint64_t offset);
