/* --focus: the direct callers and callees of one function. */
#pragma once

#include "report/function.h"
#include "report/view.h"

/* In the order of the rows. */
enum relation {
	RELATION_CALLER,
	RELATION_TOTAL, /* the function itself, with all that it calls */
	RELATION_SELF,
	RELATION_CALLEE,
};

/* A caller or a callee weighs the stacks that hold that call, each once, however often it does. */
struct focus_row {
	enum relation relation;
	uint32_t place;
	struct weight weight;
};

/* All zeroes is an empty one. */
struct focus {
	const struct profile *profile;
	const struct row *function;
	VEC(struct focus_row) rows; /* by relation, and then the heaviest first */
};

/* Leaves out the callers and callees that have less than @percent_limit of the event. */
void focus_init(struct focus *focus, const struct profile *profile, const struct row *function,
		double percent_limit);
void focus_deinit(struct focus *focus);

/* What goes above the table. An event without stacks also gets a message on standard error. */
void focus_print_remarks(const struct focus *focus, const struct style *style, struct buf *out);

/* The columns of the table, and the cells of all rows. */
void focus_add_columns(struct table *table);
void focus_add_cells(const struct focus *focus, struct table *table);

/* The row of the function at @place in the table of @metric, an index; or NULL. */
const struct row *focus_find_row(const struct profile *profile, uint32_t metric, uint32_t place);

struct error *view_focus(const struct job *job);
