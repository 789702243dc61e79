/* A run ends with its command, so work that the command leaves running would look like a saving. */
#include "report/gate/comparison.h"

static void add(UNUSED const void *context, void *tally, const struct event *event)
{
	int64_t *balance = tally;

	if (event->task->pid == event->task->tid && !(event->flags & EVENT_SYNTHESIZED))
		*balance += (event->type == EVENT_FORK) - (event->type == EVENT_EXIT);
}

static void commit(void *context, void *tally, const struct segment *segment)
{
	struct trial *trial = context;
	int64_t *balance = tally;

	*vec_slot(&trial->survivors, segment_run(segment)->number) += *balance;
	*balance = 0;
}

static void tally_deinit(UNUSED void *tally)
{
}

struct consumer survivors_consumer(struct trial *trial)
{
	return (struct consumer){
		.context = trial,
		.traits = KIND_LIFE,
		.tally_size = sizeof(int64_t),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

/* A process that is just exiting survives in some runs, so only a rise in all of them counts. */
void comparison_doubt_survivors(struct comparison *comparison)
{
	const struct filter *filter = comparison->options.filter;
	int64_t most_before = INT64_MIN, least_now = INT64_MAX;

	if (filter_selects_tasks(filter) || time_window_is_set(&filter->time) ||
	    !comparison_runs(comparison, SIDE_BASELINE) || !comparison_runs(comparison, SIDE_NEW))
		return;
	for (enum side side = 0; side < SIDES; side++) {
		struct trial *trial = &comparison->sides[side];

		vec_for_each(run, &trial->summary->runs) {
			const int64_t survivors = *vec_slot(&trial->survivors, (*run)->number);

			if ((*run)->flags & RUN_SYSTEM_WIDE || (*run)->totals.exit_status < 0)
				return;
			if (side == SIDE_BASELINE)
				most_before = MAX(most_before, survivors);
			else
				least_now = MIN(least_now, survivors);
		}
	}
	if (least_now <= most_before)
		return;
	lines_add(
		&comparison->doubts,
		"the new command leaves more processes running when it exits, and the rest of their work is not seen; make it wait for them");
}
