/*
 * Finds the cost that only changed rows between the builds: by a rename, a split or inlining.
 *
 * Rows that grew take what related rows lost, and no cost is taken twice. A row is then judged
 * together with the share of each donor that it took, so growth beyond that still fails. calls.c
 * says which rows are related. Without stacks that is not known, and the amounts have to fit.
 */
#include "report/gate/calls.h"

/* Only so many of a metric's largest gains and losses are looked at, since each meets each. */
#define CHANGES_MOST 1000

/* The greatest ratio between the costs of a function under its old name and under its new one. */
#define RENAME_RATIO 2.5
/* The same, if the two have no caller in common. */
#define DISTANT_RENAME_RATIO 1.25
/* Without stacks, the most that removed rows may have cost, over the growth that they explain. */
#define BLIND_INLINE_RATIO 1.5

/* A transfer of less than this share of the row's growth is chance. */
#define LEAST_SHARE 0.02
/* So is an added or removed row with fewer samples in a run, unless it is significant. */
#define STRAY_SAMPLES 10

/* A row whose cost has changed. */
struct change {
	uint32_t id; /* of its candidate */
	const struct candidate *candidate;
	double size, left; /* of the change in a run; and what no transfer has explained yet */
	bool one_sided;	   /* added or removed */
	bool significant;
	bool renamed;
	bool named; /* as a donor of some row */
};

struct changes {
	struct change *items;
	size_t count, capacity;
};

struct transfer {
	struct change *from, *to;
	double amount;
};

struct transfers {
	struct transfer *items;
	size_t count, capacity;
};

/* The changes of one metric. */
struct ledger {
	struct comparison *comparison;
	const struct metric *metric;
	const struct calls *calls;
	bool has_stacks;
	struct changes gains, losses;
	struct transfers transfers;
};

static struct series series_of_row(const struct ledger *ledger, const double *costs, enum side side)
{
	return series_of(costs, comparison_runs(ledger->comparison, side),
			 comparison_period(ledger->comparison, side, ledger->metric));
}

/* Stray samples make rows that one side has by chance. A real one is in half of its runs. */
static bool is_regular(const struct ledger *ledger, const struct candidate *row, enum side side)
{
	size_t runs = comparison_runs(ledger->comparison, side), found = 0;

	for (size_t run = 0; run < runs; run++)
		found += row->costs[side][run] > 0;
	return 2 * found >= runs;
}

static void add_change(struct ledger *ledger, uint32_t id)
{
	const struct comparison *comparison = ledger->comparison;
	const struct candidate *row = &comparison->candidates.items[id];
	const struct series sides[SIDES] = {
		series_of_row(ledger, row->costs[SIDE_BASELINE], SIDE_BASELINE),
		series_of_row(ledger, row->costs[SIDE_NEW], SIDE_NEW),
	};
	const bool grew = sides[SIDE_NEW].mean > sides[SIDE_BASELINE].mean;

	if (!is_regular(ledger, row, grew ? SIDE_NEW : SIDE_BASELINE))
		return;

	struct estimate estimate = comparison_estimate(
		comparison, sides, comparison_correlation(comparison, row->costs),
		!metric_is_time(ledger->metric));
	struct change change = { .id = id,
				 .candidate = row,
				 .size = fabs(estimate.delta),
				 .left = fabs(estimate.delta),
				 .one_sided = !row->totals[SIDE_BASELINE] || !row->totals[SIDE_NEW],
				 .significant = estimate.delta_low > 0 || estimate.delta_high < 0 };
	struct changes *list = grew ? &ledger->gains : &ledger->losses;

	if (change.size > 0)
		vec_push(list, change);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->id, b->id);
}

static void keep_largest(struct changes *changes)
{
	vec_sort(changes, compare_changes);
	changes->count = MIN(changes->count, CHANGES_MOST);
}

/* Cost moves between places in the code, and never to another syscall, command or argument. */
static bool can_exchange(const struct change *a, const struct change *b)
{
	const struct row_identity *left = &a->candidate->identity, *right = &b->candidate->identity;

	return left->call == right->call && left->key.origin == right->key.origin;
}

static bool are_related(const struct ledger *ledger, const struct change *a, const struct change *b)
{
	return !ledger->has_stacks || calls_are_near(ledger->calls, a->id, b->id);
}

static void transfer(struct ledger *ledger, struct change *from, struct change *to, double most)
{
	double amount = fmin(most, fmin(from->left, to->left));

	if (amount <= 0 || to->left < LEAST_SHARE * to->size)
		return;
	from->left -= amount;
	to->left -= amount;
	vec_push(&ledger->transfers, (struct transfer){ from, to, amount });
}

/* The least amount first. */
static int compare_transfers(const void *left, const void *right)
{
	const struct transfer *a = left, *b = right;

	if (a->amount != b->amount)
		return COMPARE(a->amount, b->amount);
	return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->from, b->from);
}

/* Matches added rows with removed ones, one to one. Related rows of like cost go first. */
static void match_renames(struct ledger *ledger)
{
	struct transfers options = { 0 }; /* whose amounts say how poor a match each is */

	vec_for_each(gain, &ledger->gains) {
		vec_for_each(loss, &ledger->losses) {
			double ratio = fmax(gain->size / loss->size, loss->size / gain->size);

			if (!gain->one_sided || !loss->one_sided || ratio > RENAME_RATIO ||
			    !can_exchange(gain, loss))
				continue;
			if (are_related(ledger, gain, loss))
				vec_push(&options, (struct transfer){ loss, gain, ratio });
			else if (ratio <= DISTANT_RENAME_RATIO)
				vec_push(&options,
					 (struct transfer){ loss, gain, RENAME_RATIO + ratio });
		}
	}
	vec_sort(&options, compare_transfers);
	vec_for_each(option, &options) {
		if (option->from->renamed || option->to->renamed)
			continue;
		option->from->renamed = option->to->renamed = true;
		transfer(ledger, option->from, option->to, INFINITY);
	}
	vec_deinit(&options);
}

/* A caller takes the cost of a call that is gone, and a callee that of a call that is new. */
static void follow_calls(struct ledger *ledger)
{
	vec_for_each(gain, &ledger->gains) {
		vec_for_each(loss, &ledger->losses) {
			if (loss->renamed || gain->renamed || !can_exchange(gain, loss))
				continue;
			transfer(ledger, loss, gain,
				 calls_only_on(ledger->calls, SIDE_BASELINE, gain->id, loss->id));
			/* Chance takes a little from every caller, which explains nothing. */
			if (loss->significant || 2 * loss->left >= gain->left)
				transfer(
					ledger, loss, gain,
					calls_only_on(ledger->calls, SIDE_NEW, loss->id, gain->id));
		}
	}
}

/*
 * A new function may be split off any function that shrank. One that has only a new name may have
 * absorbed removed functions, but takes nothing that is left of other renames: that is their noise.
 */
static void feed_added_rows(struct ledger *ledger)
{
	vec_for_each(gain, &ledger->gains) {
		vec_for_each(loss, &ledger->losses) {
			bool may_give = gain->renamed ? loss->one_sided && !loss->renamed :
							loss->one_sided || loss->significant;

			if (gain->one_sided && may_give && can_exchange(gain, loss) &&
			    are_related(ledger, gain, loss))
				transfer(ledger, loss, gain, INFINITY);
		}
	}
}

static bool may_be_inlined(const struct change *loss)
{
	return loss->one_sided && !loss->renamed;
}

static bool may_have_absorbed(const struct change *gain)
{
	return !gain->one_sided && gain->significant;
}

/* Without stacks, removed rows count as inlined if the rows that grew did so by about as much. */
static void guess_inlining(struct ledger *ledger)
{
	double gained = 0, lost = 0;

	vec_for_each(gain, &ledger->gains)
		gained += may_have_absorbed(gain) ? gain->left : 0;
	vec_for_each(loss, &ledger->losses)
		lost += may_be_inlined(loss) ? loss->left : 0;
	if (lost > BLIND_INLINE_RATIO * gained)
		return;
	vec_for_each(gain, &ledger->gains) {
		/*
		 * The growth of this row is more than inlining could explain; leave it to others.
		 */
		if (!may_have_absorbed(gain) || gain->left > RENAME_RATIO * lost)
			continue;
		vec_for_each(loss, &ledger->losses)
			if (may_be_inlined(loss) && can_exchange(gain, loss))
				transfer(ledger, loss, gain, INFINITY);
	}
}

static struct finding *finding_of(const struct ledger *ledger, const struct candidate *row)
{
	return row->finding ? &ledger->comparison->findings.items[row->finding - 1] : NULL;
}

static void set_net_costs(const struct ledger *ledger, struct inflow *inflow,
			  double *const costs[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		inflow->sides[side] = series_of_row(ledger, costs[side], side);
	inflow->correlation = comparison_correlation(ledger->comparison, costs);
}

static void add_costs(const struct ledger *ledger, double *const sums[SIDES],
		      const struct candidate *row, double share)
{
	for (enum side side = 0; side < SIDES; side++)
		for (size_t run = 0; run < comparison_runs(ledger->comparison, side); run++)
			sums[side][run] += share * row->costs[side][run];
}

/* @side is the one on which the row costs more. */
static bool is_chance(const struct ledger *ledger, const struct change *change, enum side side)
{
	double period = comparison_period(ledger->comparison, side, ledger->metric);

	return !change->significant &&
	       (!change->one_sided || change->size < STRAY_SAMPLES * period);
}

/* The transfers are in ascending order by now. */
static void settle_gain(const struct ledger *ledger, const struct change *gain)
{
	struct finding *finding = finding_of(ledger, gain->candidate);
	double *sums[SIDES];

	if (!finding || gain->size - gain->left < LEAST_SHARE * gain->size ||
	    is_chance(ledger, gain, SIDE_NEW))
		return;
	for (enum side side = 0; side < SIDES; side++)
		sums[side] = mem_zalloc(comparison_runs(ledger->comparison, side), sizeof(double));
	add_costs(ledger, sums, gain->candidate, 1);
	for (size_t i = ledger->transfers.count; i--;) {
		const struct transfer *each = &ledger->transfers.items[i];

		if (each->to != gain)
			continue;
		add_costs(ledger, sums, each->from->candidate, each->amount / each->from->size);
		if (finding->inflow.donors.count && each->amount < LEAST_SHARE * gain->size)
			continue;
		vec_push(&finding->inflow.donors, each->from->candidate->identity.key);
		each->from->named = true;
	}
	finding->inflow.amount = gain->size - gain->left;
	set_net_costs(ledger, &finding->inflow, sums);
	for (enum side side = 0; side < SIDES; side++)
		free(sums[side]);
}

static void settle_loss(const struct ledger *ledger, const struct change *loss)
{
	struct finding *finding = finding_of(ledger, loss->candidate);

	if (finding && loss->named && !is_chance(ledger, loss, SIDE_BASELINE))
		finding->moved_out = loss->one_sided || 2 * loss->left <= loss->size;
}

/* With --children, a function that was split off is judged by its caller, which has both parts. */
static void charge_caller(const struct ledger *ledger, const struct change *gain)
{
	const struct comparison *comparison = ledger->comparison;
	struct finding *finding = finding_of(ledger, gain->candidate);
	const struct candidate *caller =
		&comparison->candidates.items[calls_main_caller(ledger->calls, gain->id)];

	if (!finding || !gain->one_sided || gain->renamed || !caller->costs[SIDE_NEW] ||
	    is_chance(ledger, gain, SIDE_NEW))
		return;

	struct inflow inflow = { 0 };

	set_net_costs(ledger, &inflow, caller->costs);
	inflow.amount = gain->size -
			fmax(inflow.sides[SIDE_NEW].mean - inflow.sides[SIDE_BASELINE].mean, 0);
	if (2 * inflow.amount < gain->size)
		return;
	vec_push(&inflow.donors, caller->identity.key);
	finding->inflow = inflow;
}

static void balance(struct ledger *ledger)
{
	const bool children = ledger->comparison->options.children && ledger->has_stacks;

	keep_largest(&ledger->gains);
	keep_largest(&ledger->losses);
	match_renames(ledger);
	if (!children) {
		if (ledger->has_stacks)
			follow_calls(ledger);
		feed_added_rows(ledger);
		if (!ledger->has_stacks)
			guess_inlining(ledger);
	}
	vec_sort(&ledger->transfers, compare_transfers);
	vec_for_each(gain, &ledger->gains) {
		settle_gain(ledger, gain);
		if (children)
			charge_caller(ledger, gain);
	}
	vec_for_each(loss, &ledger->losses)
		settle_loss(ledger, loss);
}

void comparison_find_moves(struct comparison *comparison)
{
	AUTO(calls_deinit) struct calls calls = calls_of(comparison);

	for (size_t i = 0; i < comparison->findings.count; i++) {
		const struct finding *total = &comparison->findings.items[i];

		if (!total->is_total || !total->metric)
			break;

		struct ledger ledger = { .comparison = comparison,
					 .metric = total->metric,
					 .calls = &calls,
					 .has_stacks =
						 comparison_has_stacks(comparison, total->metric) };

		for (size_t id = 1; id < comparison->candidates.count; id++) {
			const struct candidate *row = &comparison->candidates.items[id];

			if (row->identity.total == i + 1 && row->costs[SIDE_NEW])
				add_change(&ledger, id);
		}
		balance(&ledger);
		vec_deinit(&ledger.gains);
		vec_deinit(&ledger.losses);
		vec_deinit(&ledger.transfers);
	}
}
