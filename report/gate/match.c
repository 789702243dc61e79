/* Pairs up the rows of the two sides, and gathers the cost of each in every run. */
#include "report/gate/renames.h"

/* With this many hits or calls in a run, a row is compared whatever its share. */
#define LARGE_COUNT 100

/* What makes two rows the same. */
struct identity {
	uint32_t total; /* the finding of its metric, as an index + 1 */
	uint32_t call;
	struct row_key key;
};

struct candidate {
	struct identity identity;
	uint64_t sums[SIDES];
	uint32_t finding; /* its index + 1, or 0 if it is ignored */
};

struct matcher {
	struct comparison *comparison;
	struct renames renames;
	struct intern identities;
	VEC(struct candidate) candidates; /* by the id of the identity */
	VEC(uint32_t) totals; /* by the new side's metric, as for a candidate's finding */
};

static size_t count_runs(const struct comparison *comparison, enum side side)
{
	return comparison->sides[side].summary->runs.count;
}

/* Whether every run has @metric. If not, or if it is useless, says why. */
static bool check_metric(struct comparison *comparison, const struct metric *metric)
{
	const struct metric *pair[SIDES];
	size_t runs[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		pair[side] = comparison_metric(comparison, side, metric);
		runs[side] = pair[side] ? pair[side]->runs : 0;
	}
	if (!pair[0] || !pair[1] || runs[0] < count_runs(comparison, 0) ||
	    runs[1] < count_runs(comparison, 1)) {
		if (metric->measure <= MEASURE_CALLS)
			lines_add(
				&comparison->doubts,
				"the events differ: '%s' is in %zu of %zu baseline runs and %zu of %zu new ones",
				metric->source->name, runs[0], count_runs(comparison, 0), runs[1],
				count_runs(comparison, 1));
		return false;
	}
	for (enum side side = 0; side < SIDES; side++) {
		if (pair[side]->total.samples || metric_is_complete(pair[side]))
			continue;
		lines_add(&comparison->doubts, "'%s' has no samples in the %s runs",
			  metric_title(metric), side == SIDE_NEW ? "new" : "baseline");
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

/* Leaves the id of each row's candidate where its finding will go. */
static void add_candidates(struct matcher *matcher, enum side side)
{
	struct comparison *comparison = matcher->comparison;
	struct trial *trial = &comparison->sides[side];

	vec_for_each(row, &trial->profile.rows) {
		struct identity identity = { total_of(matcher, side, row), row->root->call,
					     row->key };
		uint64_t cost = cost_of(comparison, row);
		uint32_t id = 0;

		if (side == SIDE_BASELINE)
			identity.key =
				renames_apply(&matcher->renames, trial->profile.keys, row->key);
		if (identity.call && !comparison->options.calls_by_place)
			identity.key.place = 0;
		if (identity.total && cost) {
			id = intern_add(&matcher->identities, bytes_of(&identity, sizeof(identity)),
					NULL);

			struct candidate *candidate = vec_slot(&matcher->candidates, id);

			candidate->identity = identity;
			candidate->sums[side] = add_saturating(candidate->sums[side], cost);
		}
		vec_push(&trial->row_findings, (struct row_findings){ identity.total, id });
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

	for (size_t id = 1; id < matcher->candidates.count; id++) {
		struct candidate *candidate = &matcher->candidates.items[id];
		struct identity identity = candidate->identity;
		const struct metric *metric = comparison->findings.items[identity.total - 1].metric;

		if (!is_large(comparison, candidate, metric)) {
			comparison->ignored++;
			continue;
		}
		vec_push(&comparison->findings,
			 (struct finding){ metric, .key = identity.key, .call = identity.call });
		candidate->finding = comparison->findings.count;
	}
}

static double mean_period(const struct metric *metric)
{
	if (!metric || metric_is_complete(metric))
		return 0;
	return (double)metric->total.period / (double)metric->total.samples;
}

/* A row that is absent from a run cost nothing there. */
static void gather_costs(struct matcher *matcher, enum side side)
{
	struct comparison *comparison = matcher->comparison;
	struct trial *trial = &comparison->sides[side];
	size_t runs = count_runs(comparison, side);
	/* By finding and run. The first line takes what belongs to no finding. */
	AUTO_FREE double *costs =
		mem_zalloc(comparison->findings.count + 1, (runs + 1) * sizeof(*costs));

	for (size_t i = 0; i < trial->profile.rows.count; i++) {
		const struct row *row = &trial->profile.rows.items[i];
		struct row_findings *findings = &trial->row_findings.items[i];
		size_t run = row->root->run - 1;

		if (findings->own)
			findings->own = vec_slot(&matcher->candidates, findings->own)->finding;
		costs[findings->own * runs + run] += (double)cost_of(comparison, row);
		costs[findings->total * runs + run] += (double)row->self.period;
	}
	for (size_t i = 0; i < comparison->findings.count; i++) {
		struct finding *finding = &comparison->findings.items[i];
		double period = mean_period(comparison_metric(comparison, side, finding->metric));

		finding->sides[side] = series_of(costs + (i + 1) * runs, runs, period);
	}
}

void comparison_match(struct comparison *comparison)
{
	struct matcher matcher = { comparison, .renames = renames_find(comparison) };

	add_totals(&matcher);
	add_candidates(&matcher, SIDE_BASELINE);
	add_candidates(&matcher, SIDE_NEW);
	add_rows(&matcher);
	gather_costs(&matcher, SIDE_BASELINE);
	gather_costs(&matcher, SIDE_NEW);
	intern_deinit(&matcher.identities);
	vec_deinit(&matcher.candidates);
	vec_deinit(&matcher.totals);
}
