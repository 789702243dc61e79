/* Matches the rows of the two sides, and gathers the cost of each in every run. */
#include "report/gate/renames.h"

/* With this many hits or calls in a run, a row is compared whatever its share. */
#define LARGE_COUNT 100

struct matcher {
	struct comparison *comparison;
	struct renames renames;
	struct intern identities; /* of the candidates */
	VEC(uint32_t) totals;	  /* by the new side's metric, as for a candidate's finding */
};

/* Whether every run has @metric. If not, or if it is useless, says why. */
static bool check_metric(struct comparison *comparison, const struct metric *metric)
{
	const struct metric *pair[SIDES];
	size_t runs[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		pair[side] = comparison_metric(comparison, side, metric);
		runs[side] = pair[side] ? pair[side]->runs : 0;
	}
	if (!pair[0] || !pair[1] || runs[0] < comparison_runs(comparison, 0) ||
	    runs[1] < comparison_runs(comparison, 1)) {
		if (metric->measure <= MEASURE_CALLS)
			lines_add(
				&comparison->doubts,
				"the events differ: '%s' is in %zu of %zu baseline runs and %zu of %zu new ones",
				metric->source->name, runs[0], comparison_runs(comparison, 0),
				runs[1], comparison_runs(comparison, 1));
		return false;
	}
	if ((pair[0]->source->flags ^ pair[1]->source->flags) &
	    (SOURCE_NANOSECONDS | SOURCE_OFF_CPU)) {
		lines_add(&comparison->doubts,
			  "the events differ: '%s' is not the same on both sides",
			  metric->source->name);
		return false;
	}
	for (enum side side = 0; side < SIDES; side++) {
		if (pair[side]->total.samples || metric_is_complete(pair[side]))
			continue;
		lines_add(&comparison->doubts, "'%s' has no samples in the %s runs",
			  metric_title(metric), side_name(side));
		return false;
	}
	if (comparison->options.children && pair[0]->runs_with_stacks + pair[1]->runs_with_stacks &&
	    pair[0]->runs_with_stacks + pair[1]->runs_with_stacks < runs[0] + runs[1]) {
		lines_add(&comparison->doubts, "--children needs stacks in every run of '%s'",
			  metric_title(metric));
		return false;
	}
	return true;
}

static bool is_selected(const struct comparison *comparison, const struct metric *metric)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct metric *own = comparison_metric(comparison, side, metric);

		if (own && metric_is_selected(own, comparison->options.filter))
			return true;
	}
	return false;
}

static void add_totals(struct matcher *matcher)
{
	struct comparison *comparison = matcher->comparison;
	const struct profile *new = &comparison->sides[SIDE_NEW].profile;

	vec_for_each(metric, &comparison->sides[SIDE_BASELINE].profile.metrics)
		if (!comparison_metric(comparison, SIDE_NEW, metric) &&
		    is_selected(comparison, metric))
			check_metric(comparison, metric);
	vec_for_each(index, &new->metric_order) {
		const struct metric *metric = &new->metrics.items[*index];

		if (!is_selected(comparison, metric) || !check_metric(comparison, metric))
			continue;
		vec_push(&comparison->findings, (struct finding){ metric, .is_total = true });
		*vec_slot(&matcher->totals, *index) = comparison->findings.count;
	}
}

/* The finding of the total that @row is a part of, as an index + 1; 0 if there is none. */
static uint32_t total_of(struct matcher *matcher, enum side side, const struct row *row)
{
	const struct comparison *comparison = matcher->comparison;
	const struct metric *own =
		&comparison->sides[side].profile.metrics.items[row->root->metric];
	uint32_t id = map_get(&comparison->sides[SIDE_NEW].profile.metric_ids, own->identity);

	return id ? *vec_slot(&matcher->totals, id - 1) : 0;
}

static uint64_t cost_of(const struct comparison *comparison, const struct row *row)
{
	return comparison_counts_children(comparison, row) ? row->total.period : row->self.period;
}

static void add_candidates(struct matcher *matcher, enum side side)
{
	struct comparison *comparison = matcher->comparison;
	struct trial *trial = &comparison->sides[side];

	vec_for_each(row, &trial->profile.rows) {
		struct row_identity identity = { total_of(matcher, side, row), row->root->call,
						 row->key };
		uint64_t cost = cost_of(comparison, row);
		uint32_t id = 0;

		if (side == SIDE_BASELINE)
			identity.key =
				renames_apply(&matcher->renames, trial->profile.keys, row->key);
		if (identity.call && !comparison->options.calls_by_place)
			identity.key.place = 0;
		if (identity.total) {
			id = intern_add(&matcher->identities, bytes_of(&identity, sizeof(identity)),
					NULL);

			struct candidate *candidate = vec_slot(&comparison->candidates, id);

			candidate->identity = identity;
			candidate->totals[side] =
				add_saturating(candidate->totals[side], row->total.period);
			candidate->sums[side] = add_saturating(candidate->sums[side], cost);
		}
		vec_push(&trial->row_findings,
			 (struct row_findings){ .total = identity.total, .candidate = id });
	}
}

static bool is_large(const struct comparison *comparison, const struct candidate *candidate,
		     const struct metric *metric)
{
	const struct gate_options *options = &comparison->options;

	for (enum side side = 0; side < SIDES; side++) {
		const struct metric *own = comparison_metric(comparison, side, metric);
		uint64_t sum = candidate->sums[side];

		if (percent_of(sum, own->total.period) >= options->min_share)
			return true;
		if (options->large_counts && metric_is_count(own) &&
		    own->measure != MEASURE_BYTES && !own->summed && sum >= LARGE_COUNT * own->runs)
			return true;
	}
	return false;
}

static void add_rows(struct matcher *matcher)
{
	struct comparison *comparison = matcher->comparison;

	for (size_t id = 1; id < comparison->candidates.count; id++) {
		struct candidate *candidate = &comparison->candidates.items[id];
		struct row_identity identity = candidate->identity;
		const struct metric *metric = comparison->findings.items[identity.total - 1].metric;

		if (!candidate->sums[SIDE_BASELINE] && !candidate->sums[SIDE_NEW])
			continue;
		for (enum side side = 0; side < SIDES; side++)
			candidate->costs[side] =
				mem_zalloc(comparison_runs(comparison, side), sizeof(double));
		if (!is_large(comparison, candidate, metric)) {
			comparison->ignored++;
			continue;
		}
		vec_push(&comparison->findings,
			 (struct finding){ metric, .key = identity.key, .call = identity.call });
		candidate->finding = comparison->findings.count;
	}
}

/* A row that is absent from a run cost nothing there. */
static void gather_rows(struct comparison *comparison, enum side side)
{
	struct trial *trial = &comparison->sides[side];

	for (size_t i = 0; i < trial->profile.rows.count; i++) {
		const struct row *row = &trial->profile.rows.items[i];
		struct row_findings *findings = &trial->row_findings.items[i];
		struct candidate *candidate =
			vec_slot(&comparison->candidates, findings->candidate);

		findings->own = candidate->finding;
		if (candidate->costs[side])
			candidate->costs[side][row->root->run - 1] +=
				(double)cost_of(comparison, row);
	}
}

static void set_costs(const struct comparison *comparison, struct finding *finding,
		      double *const costs[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		finding->sides[side] = series_of(
			costs[side], comparison_runs(comparison, side),
			finding->is_counted ? 0 :
					      comparison_period(comparison, side, finding->metric));
	finding->correlation = comparison_correlation(comparison, costs);
}

/* @count is the number of totals. */
static void gather_totals(struct comparison *comparison, size_t count)
{
	double *all[SIDES]; /* by total and run. The first line takes what belongs to no total. */

	for (enum side side = 0; side < SIDES; side++) {
		const struct trial *trial = &comparison->sides[side];
		size_t runs = comparison_runs(comparison, side);

		all[side] = mem_zalloc(count + 1, (runs + 1) * sizeof(double));
		for (size_t i = 0; i < trial->profile.rows.count; i++) {
			const struct row *row = &trial->profile.rows.items[i];

			all[side][trial->row_findings.items[i].total * runs + row->root->run - 1] +=
				(double)row->self.period;
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct finding *total = &comparison->findings.items[i];
		double *costs[SIDES];

		for (enum side side = 0; side < SIDES; side++)
			costs[side] = all[side] + (i + 1) * comparison_runs(comparison, side);
		total->is_counted = comparison_count_exactly(comparison, total->metric, costs);
		total->outlier = comparison_outlier(comparison, costs);
		set_costs(comparison, total, costs);
	}
	for (enum side side = 0; side < SIDES; side++)
		free(all[side]);
}

void comparison_match(struct comparison *comparison)
{
	struct matcher matcher = { comparison, .renames = renames_find(comparison) };

	add_totals(&matcher);

	size_t totals = comparison->findings.count;

	add_candidates(&matcher, SIDE_BASELINE);
	add_candidates(&matcher, SIDE_NEW);
	add_rows(&matcher);
	gather_totals(comparison, totals);
	gather_rows(comparison, SIDE_BASELINE);
	gather_rows(comparison, SIDE_NEW);
	vec_for_each(candidate, &comparison->candidates)
		if (candidate->finding)
			set_costs(comparison, &comparison->findings.items[candidate->finding - 1],
				  candidate->costs);
	intern_deinit(&matcher.identities);
	vec_deinit(&matcher.totals);
}
