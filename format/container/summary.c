#include "format/container/summary.h"

void trace_counts_add(struct trace_counts *sum, const struct trace_counts *counts)
{
	for (size_t type = 0; type < EVENT_TYPES; type++)
		sum->events[type] += counts->events[type];
	sum->late += counts->late;
	sum->unverified += counts->unverified;
	sum->skipped += counts->skipped;
	sum->segments += counts->segments;
	sum->chunks += counts->chunks;
	sum->stored_bytes += counts->stored_bytes;
	sum->raw_bytes += counts->raw_bytes;
}

uint64_t trace_summary_lost(const struct trace_summary *summary)
{
	uint64_t lost = 0;

	vec_for_each(run, &summary->runs)
		lost = add_saturating(lost, (*run)->totals.lost);
	return lost;
}

struct shortfall trace_summary_shortfall(const struct trace_summary *summary)
{
	struct shortfall shortfall = { 0 };

	vec_for_each(run, &summary->runs)
		shortfall_add(&shortfall, *run);
	return shortfall;
}

void trace_summary_add_damage(struct trace_summary *summary, struct damage damage)
{
	size_t at = summary->damage.count;

	/* What a decoding thread finds can arrive after what lies further on. */
	vec_push(&summary->damage, damage);
	for (struct damage *list = summary->damage.items; at; at--) {
		if (list[at - 1].input < damage.input ||
		    (list[at - 1].input == damage.input && list[at - 1].offset <= damage.offset))
			break;
		list[at] = list[at - 1];
	}
	summary->damage.items[at] = damage;
	if (damage.run)
		summary->runs.items[damage.run->number - 1]->damaged = true;
}

void trace_summary_deinit(struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		run_destroy(*run);
	vec_deinit(&summary->runs);
	vec_for_each(damage, &summary->damage)
		free(damage->cause);
	vec_deinit(&summary->damage);
}
