/* The gate's mathematics against known values, and its error rates in seeded simulations. */
#include <math.h>

#include "format/model/stable.h"
#include "report/gate/comparison.h"
#include "report/gate/student.h"
#include "tests/unit/support.h"

#define MAX_RUNS 200
#define ROWS 20
#define TRIALS 1000

#define assert_near(value, expected, tolerance)                           \
	do {                                                              \
		if (!(fabs((value) - (expected)) <= (tolerance)))         \
			fail_msg("%s is %.12g", #value, (double)(value)); \
	} while (0)

static void test_tail_has_the_closed_forms(UNUSED void **state)
{
	for (int i = -20; i <= 40; i++) {
		double t = pow(1.4, i), root = sqrt(2 + t * t);

		assert_near(student_tail(t, 1) / (atan(1 / t) / M_PI), 1, 1e-10);
		assert_near(student_tail(t, 2) * root * (root + t), 1, 1e-10);
		assert_near(student_tail(-t, 7.3) + student_tail(t, 7.3), 1, 1e-12);
	}
	assert_near(student_tail(0, 5), 0.5, 1e-15);
	assert_near(student_tail(INFINITY, 5), 0, 0);
	assert_near(student_tail(3, 1e6), erfc(3 / M_SQRT2) / 2, 1e-7);
}

static void test_critical_values_are_the_tables(UNUSED void **state)
{
	static const double table[][3] = {
		{ 0.025, 1, 12.706 }, { 0.025, 9, 2.262 },  { 0.025, 18, 2.101 },
		{ 0.005, 4, 4.604 },  { 0.005, 30, 2.750 }, { 0.0005, 10, 4.587 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		assert_near(student_critical(table[i][0], table[i][1]), table[i][2], 0.0005);
}

static void test_bounds_are_fiellers(UNUSED void **state)
{
	struct series sides[] = { { 10, 1000, 2500, 0 }, { 10, 2000, 10000, 0 } };
	struct estimate estimate = estimate_change(sides);

	assert_near(estimate.change, 100, 1e-9);
	/* At each bound r, new - r * baseline is t(18) standard errors from 0. */
	for (int i = 0; i < 2; i++) {
		double r = 1 + (i ? estimate.high : estimate.low) / 100;

		assert_near((2000 - r * 1000) / sqrt(1000 + r * r * 250), i ? -2.101 : 2.101,
			    0.001);
	}
}

static struct estimate estimate_of(size_t runs, double baseline, double new, double period)
{
	return estimate_change(
		(struct series[]){ { runs, baseline, 0, period }, { runs, new, 0, period } });
}

static void test_runs_that_agree_are_not_certain(UNUSED void **state)
{
	/* One sample apart may be no distance at all, however often it happens. */
	assert_true(estimate_of(100, 5e7, 6e7, 1e7).p_more >= 0.5);
	assert_true(estimate_of(100, 5e7, 5e7, 1e7).high > 20);
	/* A count of 1, 1 against 2, 2 is luck; 100, 100 against 1000, 1000 is not. */
	assert_true(estimate_of(2, 1, 2, 0).p_more > 0.05);
	assert_true(estimate_of(2, 100, 1000, 0).p_more < 1e-5);
	assert_near(estimate_of(2, 3, 3, 0).high, 0, 0);
	assert_near(estimate_of(2, 0, 0, 0).change, 0, 0);
	assert_true(isnan(estimate_of(1, 100, 1000, 0).p_more));
}

static void test_rows_on_one_side(UNUSED void **state)
{
	struct estimate added = estimate_of(5, 0, 100, 0), removed = estimate_of(5, 100, 0, 0);

	assert_true(isinf(added.change) && isinf(added.high) && added.low > 1000);
	assert_true(added.p_more < 1e-9);
	assert_near(removed.change, -100, 0);
	assert_near(removed.low, -100, 0);
	assert_true(removed.high < -99);
}

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

struct world {
	size_t runs[SIDES];
	double row_noise, run_noise; /* each row's own, and what a run's rows share */
	double row_slowdown, slowdown;
	double row_cost;
	double periods[SIDES];
	bool poisson; /* samples fall at random, and not at even steps */
};

static double observe(const struct world *world, enum side side, double cost, uint64_t *seed)
{
	double period = world->periods[side], samples = 0;

	if (!world->poisson)
		return floor(cost / period + uniform(seed)) * period;
	while ((cost += period * log(uniform(seed))) > 0)
		samples++;
	return samples * period;
}

/* The first finding is the total. */
static void record(const struct world *world, enum side side, struct finding *findings,
		   uint64_t *seed)
{
	double costs[ROWS + 1][MAX_RUNS];

	require(world->runs[side] <= MAX_RUNS);
	for (size_t run = 0; run < world->runs[side]; run++) {
		double pace = 1 + world->run_noise * normal(seed);

		costs[0][run] = 0;
		for (size_t row = 1; row <= ROWS; row++) {
			double cost =
				world->row_cost * pace * (1 + world->row_noise * normal(seed));

			if (side == SIDE_NEW)
				cost *= 1 + world->slowdown + (row == 1 ? world->row_slowdown : 0);
			costs[row][run] = observe(world, side, cost, seed);
			costs[0][run] += costs[row][run];
		}
	}
	for (size_t row = 0; row <= ROWS; row++)
		findings[row].sides[side] =
			series_of(costs[row], world->runs[side], world->periods[side]);
}

/* In percent of the trials. */
struct rates {
	double verdicts[3];
	double row_caught, total_covered;
	double runs_needed; /* the mean, where one was given */
};

static void add_findings(struct comparison *comparison)
{
	static const struct source source = { SOURCE_SAMPLES, SOURCE_NANOSECONDS, .name = "clock" };
	static const struct metric metric = { .source = &source };

	for (size_t row = 0; row <= ROWS; row++)
		vec_push(&comparison->findings, (struct finding){ &metric, .is_total = !row });
}

/* @truth is the change of the total, in percent. */
static void count_outcome(struct rates *rates, const struct comparison *comparison, double truth)
{
	const struct finding *findings = comparison->findings.items;
	const double step = 100.0 / TRIALS;

	rates->verdicts[comparison->verdict] += step;
	rates->row_caught += step * (findings[1].verdict == VERDICT_REGRESSION);
	rates->total_covered +=
		step * (findings[0].estimate.low <= truth && truth <= findings[0].estimate.high);
}

static void print_rates(const struct rates *rates)
{
	print_message("pass %.1f%%, regression %.1f%% (the row: %.1f%%), covered %.1f%%\n",
		      rates->verdicts[VERDICT_PASS], rates->verdicts[VERDICT_REGRESSION],
		      rates->row_caught, rates->total_covered);
}

static struct rates simulate(const struct world *world, uint64_t seed)
{
	struct rates rates = { 0 };
	size_t estimates = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(comparison_deinit) struct comparison comparison = { .options.threshold = 5 };

		add_findings(&comparison);
		record(world, SIDE_BASELINE, comparison.findings.items, &seed);
		record(world, SIDE_NEW, comparison.findings.items, &seed);
		comparison_judge(&comparison);
		count_outcome(&rates, &comparison,
			      100 * (world->slowdown + world->row_slowdown / ROWS));
		rates.runs_needed += (double)comparison.runs_needed;
		estimates += comparison.runs_needed > 0;
	}
	rates.runs_needed /= (double)MAX(estimates, 1);
	print_rates(&rates);
	return rates;
}

/* Runs of one second at 4000 Hz, with 5% of noise in each row or in the whole run. */
static struct world usual_world(bool shared_noise)
{
	return (struct world){ .runs = { 10, 10 },
			       .row_noise = shared_noise ? 0 : 0.05,
			       .run_noise = shared_noise ? 0.05 : 0,
			       .row_cost = 5e7,
			       .periods = { 250000, 250000 } };
}

static void test_equal_builds_pass(UNUSED void **state)
{
	for (int shared = 0; shared < 2; shared++) {
		struct world world = usual_world(shared);
		struct rates rates = simulate(&world, 1);

		assert_true(rates.verdicts[VERDICT_REGRESSION] <= 1);
		assert_true(rates.verdicts[VERDICT_PASS] >= 90);
		assert_near(rates.total_covered, 95.5, 2.5);
	}
}

static void test_a_slower_row_is_caught(UNUSED void **state)
{
	for (int shared = 0; shared < 2; shared++) {
		struct world world = usual_world(shared);

		world.row_slowdown = 0.15;
		assert_true(simulate(&world, 2).row_caught >= 90);
	}
}

static void test_twice_the_threshold_seldom_passes(UNUSED void **state)
{
	struct world world = usual_world(true);

	world.slowdown = 0.10;
	assert_true(simulate(&world, 3).verdicts[VERDICT_PASS] <= 5);
}

static void test_few_or_unequal_runs_raise_no_false_alarms(UNUSED void **state)
{
	static const size_t runs[][SIDES] = { { 2, 2 }, { 3, 3 }, { 2, 30 }, { 30, 3 } };

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		struct world world = usual_world(false);

		memcpy(world.runs, runs[i], sizeof(world.runs));
		world.row_noise = 0.15;
		assert_true(simulate(&world, 4).verdicts[VERDICT_REGRESSION] <= 1);
	}
}

static void test_sparse_samples_raise_no_false_alarms(UNUSED void **state)
{
	static const double periods[][SIDES] = { { 1e7, 1e7 }, { 1e7, 1e6 }, { 1e6, 1e7 } };

	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		struct world world = usual_world(false);

		memcpy(world.periods, periods[i], sizeof(world.periods));
		world.row_cost = 1e7;
		world.poisson = true;
		assert_true(simulate(&world, 5).verdicts[VERDICT_REGRESSION] <= 1);
	}
}

static void test_the_runs_asked_for_usually_decide(UNUSED void **state)
{
	struct world world = usual_world(true);

	world.run_noise = 0.15;

	struct rates rates = simulate(&world, 6);

	assert_true(rates.verdicts[VERDICT_INCONCLUSIVE] > 50);
	world.runs[0] = world.runs[1] = (size_t)rates.runs_needed;
	assert_true(simulate(&world, 7).verdicts[VERDICT_PASS] > 80);
}

static void test_the_paired_test_is_students(UNUSED void **state)
{
	/* Student's two soporifics, as 100 + tenths of an hour: t(9) = 4.0621. */
	double first[] = { 107, 84, 98, 88, 99, 134, 137, 108, 100, 120 };
	double second[] = { 119, 108, 111, 101, 99, 144, 155, 116, 146, 134 };
	AUTO(comparison_deinit) struct comparison comparison = { 0 };
	struct series sides[] = { series_of(first, 10, 0), series_of(second, 10, 0) };

	for (size_t i = 0; i < 10; i++)
		vec_push(&comparison.partners, i);

	struct estimate estimate = estimate_pairs(
		sides, comparison_correlation(&comparison, (double *[]){ first, second }));

	assert_near(estimate.p_more, 0.002833 / 2, 1e-6);
	assert_near(estimate.delta_low, 7.001, 0.001);
	assert_near(estimate.delta_high, 24.599, 0.001);
	/* At each bound r, the mean of second - r * first is t(9) standard errors from 0. */
	for (int upper = 0; upper < 2; upper++) {
		double rest[10], r = 1 + (upper ? estimate.high : estimate.low) / 100;

		for (size_t i = 0; i < 10; i++)
			rest[i] = second[i] - r * first[i];

		struct series series = series_of(rest, 10, 0);

		assert_near(series.mean / sqrt(series.variance / 10), upper ? -2.262 : 2.262,
			    0.001);
	}
}

#define PAIRS 10

/*
 * Pairs of runs of 200 ms at 4000 Hz. The machine's pace varies by 23% between pairs, and by
 * @noise within one. The total is counted, and the rows are sampled at random.
 */
static void record_pairs(struct comparison *comparison, double noise, double slowdown,
			 uint64_t *seed)
{
	const struct world world = { .periods = { 250000, 250000 }, .poisson = true };
	double costs[ROWS + 1][SIDES][PAIRS] = { 0 };

	for (size_t pair = 0; pair < PAIRS; pair++) {
		double shared = exp(0.23 * normal(seed));

		vec_push(&comparison->partners, pair);
		for (enum side side = 0; side < SIDES; side++) {
			double share = 2e8 / ROWS * shared * (1 + noise / M_SQRT2 * normal(seed));

			for (size_t row = 1; row <= ROWS; row++) {
				bool slower = side == SIDE_NEW && row == 1;
				double cost = share * (1 + slower * slowdown * ROWS);

				costs[0][side][pair] += cost;
				costs[row][side][pair] = observe(&world, side, cost, seed);
			}
		}
	}
	for (size_t row = 0; row <= ROWS; row++) {
		struct finding *finding = &comparison->findings.items[row];

		for (enum side side = 0; side < SIDES; side++)
			finding->sides[side] =
				series_of(costs[row][side], PAIRS, row ? world.periods[side] : 0);
		finding->correlation =
			comparison_correlation(comparison, (double *[]){ costs[row][SIDE_BASELINE],
									 costs[row][SIDE_NEW] });
	}
}

/* @slowdown is that of the whole program, and lies all in its first row. */
static struct rates simulate_pairs(double noise, double slowdown, uint64_t seed)
{
	struct rates rates = { 0 };

	for (int trial = 0; trial < TRIALS; trial++) {
		AUTO(comparison_deinit) struct comparison comparison = { .options.threshold = 2 };

		add_findings(&comparison);
		record_pairs(&comparison, noise, slowdown, &seed);
		comparison_judge(&comparison);
		count_outcome(&rates, &comparison, 100 * slowdown);
	}
	print_rates(&rates);
	return rates;
}

static void test_equal_pairs_pass(UNUSED void **state)
{
	struct rates rates = simulate_pairs(0.017, 0, 8);

	assert_true(rates.verdicts[VERDICT_REGRESSION] <= 1);
	assert_true(rates.verdicts[VERDICT_PASS] >= 99);
	assert_near(rates.total_covered, 95, 2.5);
	/* Pairs that share little of their noise decide less, but raise no more alarms. */
	assert_true(simulate_pairs(0.23, 0, 9).verdicts[VERDICT_REGRESSION] <= 1.5);
}

static void test_pairs_catch_a_few_percent(UNUSED void **state)
{
	assert_true(simulate_pairs(0.017, 0.05, 10).row_caught >= 95);
	assert_true(simulate_pairs(0.017, 0.03, 11).verdicts[VERDICT_REGRESSION] >= 90);
}

static void test_names_lose_only_a_compilers_suffixes(UNUSED void **state)
{
	static const char *const names[][2] = {
		{ "f.isra.0", "f" },
		{ "f.constprop.0.isra.12.cold", "f" },
		{ "f.part.3", "f" },
		{ "f.cold", "f" },
		{ "f.llvm.123456", "f" },
		{ "a::f(int) [clone .isra.0] [clone .cold]", "a::f(int)" },
		{ "a::f (.llvm.42)", "a::f" },
		{ "core::fmt::write::h0123456789abcdef.llvm.7", "core::fmt::write" },
		{ "main.partition", "main.partition" },
		{ "pkg.part.Close", "pkg.part.Close" },
		{ "main.func1.2", "main.func1.2" },
		{ "f(int, ...)", "f(int, ...)" },
		{ ".cold", ".cold" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *stable = mem_strndup(names[i][0], stable_name_length(names[i][0]));

		assert_string_equal(stable, names[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_tail_has_the_closed_forms),
		cmocka_unit_test(test_critical_values_are_the_tables),
		cmocka_unit_test(test_bounds_are_fiellers),
		cmocka_unit_test(test_runs_that_agree_are_not_certain),
		cmocka_unit_test(test_rows_on_one_side),
		cmocka_unit_test(test_equal_builds_pass),
		cmocka_unit_test(test_a_slower_row_is_caught),
		cmocka_unit_test(test_twice_the_threshold_seldom_passes),
		cmocka_unit_test(test_few_or_unequal_runs_raise_no_false_alarms),
		cmocka_unit_test(test_sparse_samples_raise_no_false_alarms),
		cmocka_unit_test(test_the_runs_asked_for_usually_decide),
		cmocka_unit_test(test_the_paired_test_is_students),
		cmocka_unit_test(test_equal_pairs_pass),
		cmocka_unit_test(test_pairs_catch_a_few_percent),
		cmocka_unit_test(test_names_lose_only_a_compilers_suffixes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
