/* From the costs of each run to a verdict. It reads only the findings, doubts and options. */
#include "report/gate/comparison.h"

/* The chances of a false alarm that the totals share, and that the rows share. */
#define FALSE_ALARM 0.005
/* Pairs make totals so sharp that chance seldom takes one past the threshold. Rows stay noisy. */
#define PAIRED_FALSE_ALARM_OF_TOTALS 0.0075
#define PAIRED_FALSE_ALARM_OF_ROWS 0.002
/* What the rows of a total share once that has failed, when they can raise no further alarm. */
#define FALSE_BLAME 0.05
/* Of each figure that is only shown. */
#define FALSE_WARNING 0.01

#define RUNS_SUGGESTED 10
#define RUNS_MOST 10000

/* The p-value that is significant, for each sort of finding. */
struct levels {
	double total, row, blamed_row;
};

static bool is_count(const struct finding *finding)
{
	return !finding_is_time(finding) && !finding->figure.advisory;
}

static bool is_exact(const struct gate_options *options, const struct finding *finding)
{
	return options->exact_counts && is_count(finding) && series_are_steady(finding->sides);
}

/* How many share a chance, by Bonferroni. What cannot raise a false alarm takes no share. */
static double count_tests(const struct comparison *comparison, bool totals)
{
	size_t tests = 0;

	vec_for_each(finding, &comparison->findings)
		tests += finding->is_total == totals && !finding->figure.advisory &&
			 !series_are_constant(finding->sides) &&
			 !is_exact(&comparison->options, finding);
	return (double)MAX(tests, 1);
}

static struct levels choose_levels(const struct comparison *comparison)
{
	double totals = count_tests(comparison, true), rows = count_tests(comparison, false);

	if (!comparison_is_paired(comparison))
		return (struct levels){ FALSE_ALARM / totals, FALSE_ALARM / rows,
					FALSE_ALARM / rows };
	return (struct levels){ PAIRED_FALSE_ALARM_OF_TOTALS / totals,
				PAIRED_FALSE_ALARM_OF_ROWS / rows, FALSE_BLAME / rows };
}

/* The totals come first, so that of a row has been judged by now. */
static double level_of(const struct comparison *comparison, const struct levels *levels,
		       const struct finding *finding)
{
	if (finding->is_total)
		return finding->figure.advisory ? FALSE_WARNING : levels->total;
	for (const struct finding *total = comparison->findings.items; total->is_total; total++)
		if (total->metric == finding->metric && total->verdict == VERDICT_REGRESSION)
			return levels->blamed_row;
	return levels->row;
}

static enum verdict verdict_of(const struct estimate *estimate, double level, double threshold)
{
	if (estimate->p_more <= level && estimate->change > threshold)
		return VERDICT_REGRESSION;
	if (estimate->high < 2 * threshold || estimate->high <= 0)
		return VERDICT_PASS;
	return VERDICT_INCONCLUSIVE;
}

static void judge_finding(const struct comparison *comparison, struct finding *finding,
			  double level)
{
	struct estimate *estimate = &finding->estimate;
	struct inflow *inflow = &finding->inflow;

	*estimate = comparison_estimate(comparison, finding->sides, finding->correlation,
					is_count(finding));
	if (inflow->donors.count)
		inflow->estimate = comparison_estimate(comparison, inflow->sides,
						       inflow->correlation, is_count(finding));
	finding->verdict = verdict_of(finding_net(finding), level, comparison->options.threshold);
	if (estimate->p_more <= level)
		finding->trend = TREND_UP;
	else if (estimate->p_less <= level)
		finding->trend = TREND_DOWN;
}

/*
 * Waiting costs nothing unless the run takes longer: a paced program that needs less CPU sleeps
 * more. So waits are judged in the light of the wall time, unless a filter has picked them out.
 * Returns the wall time's finding if that holds for @finding, or else NULL.
 */
static struct finding *wall_behind(const struct comparison *comparison,
				   const struct finding *finding)
{
	if (!finding->metric || !metric_is_waiting(finding->metric) ||
	    !filter_is_empty(comparison->options.filter))
		return NULL;
	return comparison_counter(comparison, COUNTER_WALL);
}

/* Waits get the milder of their own verdict and the wall time's. */
static void excuse_waits(struct comparison *comparison)
{
	vec_for_each(finding, &comparison->findings) {
		const struct finding *wall = wall_behind(comparison, finding);

		if (wall && wall->verdict != VERDICT_REGRESSION && finding->verdict != VERDICT_PASS)
			finding->verdict = wall->verdict;
	}
}

/*
 * How many runs a side should decide @finding if its means hold; 0 if none would. With just
 * enough for the variances that were seen, half of all attempts would fall short. Doubling them
 * makes that about one in five.
 */
static size_t runs_to_decide(const struct comparison *comparison, const struct finding *finding,
			     double level)
{
	struct series sides[SIDES] = { finding->sides[0], finding->sides[1] };
	size_t most = MAX(sides[0].runs, sides[1].runs), fewest = MIN(sides[0].runs, sides[1].runs);

	if (fewest < 2)
		return MAX(most, RUNS_SUGGESTED);
	sides[0].variance *= 2;
	sides[1].variance *= 2;
	for (size_t runs = MAX(most, fewest + 1); runs <= RUNS_MOST; runs += 1 + runs / 20) {
		sides[0].runs = sides[1].runs = runs;

		struct estimate estimate =
			comparison_estimate(comparison, sides, finding->correlation, false);

		if (verdict_of(&estimate, level, comparison->options.threshold) !=
		    VERDICT_INCONCLUSIVE)
			return runs;
	}
	return 0;
}

static void doubt_total(struct comparison *comparison, const struct finding *total, double level)
{
	const struct gate_options *options = &comparison->options;
	size_t runs = runs_to_decide(comparison, total, level);
	double high = total->estimate.high;
	bool counted = total->metric ? metric_is_count(total->metric) : is_count(total);
	AUTO_BUF struct buf line = { 0 };

	finding_print_title(total, &line);
	if (isnan(high))
		buf_puts(&line, ": a side with one run cannot show its noise");
	else if (isinf(high))
		buf_puts(&line, ": the baseline is too small or too noisy to bound the change");
	else
		buf_printf(&line, ": %s may be up %.1f%%, and a pass needs less than %g%%",
			   total->metric ? "the total" : "it", high, 2 * options->threshold);
	if (runs)
		buf_printf(&line, "; about %zu runs a side are needed", runs);
	else
		buf_puts(&line, "; more runs would not decide it, but longer ones may");
	if (isnan(high) && counted && !options->exact_counts)
		buf_puts(&line, ", or --exact-counts");
	else if (isnan(high) && options->exact_counts && total->metric)
		buf_puts(&line, ", since it is not an exact count (--event can leave it out)");
	strings_add(&comparison->doubts, buf_string(&line));
	comparison->runs_needed = MAX(comparison->runs_needed, runs);
}

static bool blocks_pass(const struct comparison *comparison, const struct finding *finding)
{
	if (!finding->is_total || finding->figure.advisory ||
	    finding->verdict != VERDICT_INCONCLUSIVE)
		return false;
	/* --sched counts the waits for a CPU too, which are as noisy as the machine is busy. */
	if (wall_behind(comparison, finding) && finding->metric->source->kind == SOURCE_SCHED)
		return false;
	/*
	 * A handful of errors that come and go has no useful percentage, and would keep every gate
	 * undecided. They can fail a gate, but once they can be tested they need not be bounded.
	 */
	return !finding->metric || finding->metric->measure != MEASURE_ERRORS ||
	       isnan(finding->estimate.high);
}

/* What must be decided for @total to be. Waits that have clearly grown hang on the wall time. */
static struct finding *undecided_part(const struct comparison *comparison, struct finding *total)
{
	struct finding *wall = wall_behind(comparison, total);

	return wall && wall->verdict == VERDICT_INCONCLUSIVE && total->trend == TREND_UP ? wall :
											   total;
}

static void warn_of_inexact_counts(struct comparison *comparison)
{
	size_t count = 0;

	vec_for_each(finding, &comparison->findings)
		count += finding->metric && metric_is_count(finding->metric) &&
			 !is_exact(&comparison->options, finding);
	if (count && comparison->options.exact_counts)
		lines_add(&comparison->warnings,
			  "counts that vary between runs are tested like times: %zu", count);
}

static void conclude(struct comparison *comparison, const struct levels *levels)
{
	bool regressed = false, compared = false;

	vec_for_each(finding, &comparison->findings) {
		regressed |= finding_fails(finding) && !comparison->unfair;
		compared |= !finding->figure.advisory;
	}
	if (!compared && !comparison->doubts.count)
		lines_add(&comparison->doubts, "the two sides have no event in common");
	comparison->untrusted = comparison->doubts.count;
	vec_for_each(finding, &comparison->findings)
		if (!regressed && blocks_pass(comparison, finding))
			undecided_part(comparison, finding)->blocks_pass = true;
	vec_for_each(finding, &comparison->findings) {
		if (finding->blocks_pass)
			doubt_total(comparison, finding, level_of(comparison, levels, finding));
		if (comparison->unfair ||
		    (comparison->untrusted && finding->verdict == VERDICT_PASS))
			finding->verdict = VERDICT_INCONCLUSIVE;
	}
	if (regressed)
		comparison->verdict = VERDICT_REGRESSION;
	else if (comparison->doubts.count)
		comparison->verdict = VERDICT_INCONCLUSIVE;
}

void comparison_judge(struct comparison *comparison)
{
	const struct levels levels = choose_levels(comparison);

	vec_for_each(finding, &comparison->findings)
		judge_finding(comparison, finding, level_of(comparison, &levels, finding));
	warn_of_inexact_counts(comparison);
	if (!comparison_is_gated(comparison))
		return;
	excuse_waits(comparison);
	conclude(comparison, &levels);
}
