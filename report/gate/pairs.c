/* Which runs of the two sides were recorded as pairs, and the test that follows from that. */
#include "report/gate/comparison.h"

/* Without an outlier, less than this share of the variance is left. Few pairs do that by chance. */
#define OUTLIER_LEAVES 0.1
#define OUTLIER_LEAST_PAIRS 6

/* What the two runs of a pair share. */
struct pair_name {
	uint64_t recording, number;
};

static uint32_t name_pair(struct intern *names, const struct run *run)
{
	struct pair_name name = { run->pairing.id, run->pairing.number };

	return intern_add(names, bytes_of(&name, sizeof(name)), NULL);
}

/* Lists the partners of the baseline's runs. No run is in two pairs, or paired with itself. */
static void find_partners(struct comparison *comparison)
{
	const struct trace_summary *baseline = comparison->sides[SIDE_BASELINE].summary;
	const struct trace_summary *new = comparison->sides[SIDE_NEW].summary;
	AUTO(intern_deinit) struct intern names = { 0 };
	VEC(size_t) single = { 0 }; /* by name: a new run that has no partner yet, as index + 1 */

	for (size_t i = 0; i < new->runs.count; i++)
		if (new->runs.items[i]->pairing.id)
			*vec_slot(&single, name_pair(&names, new->runs.items[i])) = i + 1;
	vec_for_each(run, &baseline->runs) {
		size_t *other = vec_slot(&single, name_pair(&names, *run));

		if (!*other || new->runs.items[*other - 1]->pairing.side == (*run)->pairing.side)
			continue;
		vec_push(&comparison->partners, *other - 1);
		*other = 0;
	}
	vec_deinit(&single);
}

void comparison_find_pairs(struct comparison *comparison)
{
	size_t runs = 0, marked = 0, exchanged = 0;

	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(run, &comparison->sides[side].summary->runs) {
			const struct pairing *pairing = &(*run)->pairing;

			runs++;
			if (!pairing->id)
				continue;
			marked++;
			exchanged += (pairing->side == PAIR_BASELINE) != (side == SIDE_BASELINE);
			comparison->together |= pairing->mode == PAIR_TOGETHER;
		}
	}
	if (!marked)
		return;
	if (exchanged == runs)
		lines_add(&comparison->warnings,
			  "the sides are exchanged: -i names the runs of --baseline-command");
	find_partners(comparison);

	size_t single = runs - 2 * comparison->partners.count;

	if (!single)
		return;
	lines_add(
		&comparison->warnings,
		"%zu of the %zu runs lack the other run of a pair, so the weaker test for unpaired runs is used; compare the two files of one recording",
		single, runs);
	comparison->partners.count = 0;
}

/*
 * Two builds that share their CPUs end at nearly the same time, which shrinks a difference in
 * elapsed time to about half. What still shows is real, but what does not proves nothing.
 */
void comparison_doubt_shared_time(struct comparison *comparison)
{
	vec_for_each(finding, &comparison->findings) {
		const struct figure *figure = &finding->figure;

		if (!comparison->together || finding->metric || figure->advisory ||
		    (!figure->quantile && strcmp(figure->name, COUNTER_WALL)))
			continue;
		lines_add(
			&comparison->doubts,
			"%s cannot pass with --pairing together, where the time of each build includes the other's; use --pairing turns",
			figure->name);
		return;
	}
}

double comparison_correlation(const struct comparison *comparison, double *const costs[SIDES])
{
	size_t pairs = comparison->partners.count;
	struct series baseline = series_of(costs[SIDE_BASELINE], pairs, 0);
	struct series new = series_of(costs[SIDE_NEW], pairs, 0);
	double products = 0;

	if (baseline.variance == 0 || new.variance == 0)
		return 0;
	for (size_t i = 0; i < pairs; i++)
		products += (costs[SIDE_BASELINE][i] - baseline.mean) *
			    (costs[SIDE_NEW][comparison->partners.items[i]] - new.mean);
	return products / (double)(pairs - 1) / sqrt(baseline.variance * new.variance);
}

uint32_t comparison_outlier(const struct comparison *comparison, double *const costs[SIDES])
{
	const size_t pairs = comparison->partners.count;
	size_t farthest = 0;

	if (pairs < OUTLIER_LEAST_PAIRS)
		return 0;

	AUTO_FREE double *deltas = mem_zalloc(pairs, sizeof(*deltas));

	for (size_t i = 0; i < pairs; i++)
		deltas[i] =
			costs[SIDE_NEW][comparison->partners.items[i]] - costs[SIDE_BASELINE][i];

	const struct series all = series_of(deltas, pairs, 0);

	for (size_t i = 0; i < pairs; i++)
		if (fabs(deltas[i] - all.mean) > fabs(deltas[farthest] - all.mean))
			farthest = i;
	deltas[farthest] = deltas[pairs - 1];
	if (series_of(deltas, pairs - 1, 0).variance >= OUTLIER_LEAVES * all.variance)
		return 0;
	return comparison->sides[SIDE_BASELINE].summary->runs.items[farthest]->pairing.number;
}

struct estimate comparison_estimate(const struct comparison *comparison,
				    const struct series sides[SIDES], double correlation,
				    bool is_count)
{
	if (is_count && comparison->options.exact_counts && series_are_steady(sides))
		return estimate_exact(sides);
	if (comparison_is_paired(comparison))
		return estimate_pairs(sides, correlation);
	return estimate_change(sides);
}
