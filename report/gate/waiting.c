/* Names the wait that explains a longer wall time. */
#include "format/payload/wait.h"
#include "report/gate/comparison.h"

/* A wait that grew by less than this share of the wall time's growth does not explain it. */
#define LEAST_SHARE 0.25

struct wait_growth {
	const struct wait_row *row; /* of the new side, if that has one */
	double growth;		    /* in a run */
};

struct wait_growths {
	struct intern names;
	VEC(struct wait_growth) items; /* by name */
};

static void add_side(struct wait_growths *growths, const struct comparison *comparison,
		     enum side side)
{
	double scale = (side == SIDE_NEW ? 1 : -1) / (double)comparison_runs(comparison, side);

	vec_for_each(row, &comparison->sides[side].waits.rows) {
		const struct sleeper *sleeper = &row->sleeper;
		/* Objects, such as ports and temporary files, differ from run to run. */
		AUTO_FREE char *name = mem_printf("%s\n%s", sleeper->cause, sleeper->sym);
		struct wait_growth *wait =
			vec_slot(&growths->items, intern_string(&growths->names, name));

		wait->growth += scale * (double)row->time;
		if (side == SIDE_NEW && (!wait->row || row->time > wait->row->time))
			wait->row = row;
	}
}

/*
 * When one thread is held up, all that wait for it wait longer too: its parent, its idle pool.
 * A wait for the outside world is therefore the likelier cause, and one for a child the least.
 */
static int rank_as_cause(const struct wait_row *row)
{
	const char *ended_by = row->waker.ended_by;

	if (!strcmp(row->sleeper.cause, wait_cause_name(WAIT_CHILD)))
		return 0;
	if (!strcmp(ended_by, wait_ender_name(ENDER_TIMER)) ||
	    !strcmp(ended_by, wait_ender_name(ENDER_INTERRUPT)))
		return 3;
	return row->sleeper.idle ? 1 : 2;
}

static bool explains_better(const struct wait_growth *wait, const struct wait_growth *other)
{
	int order = COMPARE(rank_as_cause(wait->row), rank_as_cause(other->row));

	return order ? order > 0 : wait->growth > other->growth;
}

static char *describe(const struct finding *wall, const struct wait_growth *wait)
{
	AUTO_BUF struct buf text = { 0 }, where = { 0 }, ending = { 0 };

	wait_row_what(wait->row, &text);
	wait_row_where(wait->row, &where);
	wait_row_ending(wait->row, &ending);
	if (where.size)
		buf_printf(&text, " %s", buf_string(&where));
	if (ending.size)
		buf_printf(&text, ", %s", buf_string(&ending));
	buf_puts(&text, ": ");
	finding_print_cost(wall, wait->growth, true, &text);
	buf_puts(&text, " a run");
	return mem_strdup(buf_string(&text));
}

void comparison_blame_waits(struct comparison *comparison)
{
	struct finding *wall = comparison_counter(comparison, COUNTER_WALL);
	struct wait_growths growths = { 0 };
	const struct wait_growth *best = NULL;

	if (!wall || wall->trend != TREND_UP)
		return;
	add_side(&growths, comparison, SIDE_BASELINE);
	add_side(&growths, comparison, SIDE_NEW);
	vec_for_each(wait, &growths.items)
		if (wait->row && wait->growth >= LEAST_SHARE * wall->estimate.delta &&
		    (!best || explains_better(wait, best)))
			best = wait;
	if (best)
		wall->wait = describe(wall, best);
	intern_deinit(&growths.names);
	vec_deinit(&growths.items);
}
