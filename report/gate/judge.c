/* From the costs of each run to a verdict. It reads only the findings, doubts and options. */
#include <math.h>

#include "report/gate/comparison.h"

/* The chance of a false alarm that the totals share, and the one that the rows share. */
#define FALSE_ALARM 0.005

#define RUNS_SUGGESTED 10
#define RUNS_MOST 10000

static bool is_exact(const struct gate_options *options, const struct finding *finding)
{
	for (enum side side = 0; side < SIDES; side++)
		if (finding->sides[side].period > 0 || finding->sides[side].variance > 0)
			return false;
	return options->exact_counts && !metric_is_time(finding->metric);
}

/* Bonferroni's share for each test. What cannot raise a false alarm does not take a share. */
static double level_of_tests(const struct comparison *comparison, bool totals)
{
	size_t tests = 0;

	vec_for_each(finding, &comparison->findings)
		tests += finding->is_total == totals && !series_are_constant(finding->sides) &&
			 !is_exact(&comparison->options, finding);
	return FALSE_ALARM / (double)MAX(tests, 1);
}

static enum verdict verdict_of(const struct estimate *estimate, double level, double threshold)
{
	if (estimate->p_more <= level && estimate->change > threshold)
		return VERDICT_REGRESSION;
	if (estimate->high < 2 * threshold || estimate->high <= 0)
		return VERDICT_PASS;
	return VERDICT_INCONCLUSIVE;
}

static void judge_finding(const struct gate_options *options, struct finding *finding, double level)
{
	struct estimate *estimate = &finding->estimate;

	*estimate = is_exact(options, finding) ? estimate_exact(finding->sides) :
						 estimate_change(finding->sides);
	finding->verdict = verdict_of(estimate, level, options->threshold);
	if (estimate->p_more <= level)
		finding->trend = TREND_UP;
	else if (estimate->p_less <= level)
		finding->trend = TREND_DOWN;
}

/*
 * How many runs a side should decide @finding if its means hold; 0 if none would. With just
 * enough for the variances that were seen, half of all attempts would fall short. Doubling them
 * makes that about one in five.
 */
static size_t runs_to_decide(const struct finding *finding, double level, double threshold)
{
	struct series sides[SIDES] = { finding->sides[0], finding->sides[1] };
	size_t most = MAX(sides[0].runs, sides[1].runs), fewest = MIN(sides[0].runs, sides[1].runs);

	if (fewest < 2)
		return MAX(most, RUNS_SUGGESTED);
	sides[0].variance *= 2;
	sides[1].variance *= 2;
	for (size_t runs = MAX(most, fewest + 1); runs <= RUNS_MOST; runs += 1 + runs / 20) {
		sides[0].runs = sides[1].runs = runs;

		struct estimate estimate = estimate_change(sides);

		if (verdict_of(&estimate, level, threshold) != VERDICT_INCONCLUSIVE)
			return runs;
	}
	return 0;
}

static void doubt_total(struct comparison *comparison, const struct finding *total, double level)
{
	const struct gate_options *options = &comparison->options;
	const char *title = metric_title(total->metric);
	size_t runs = runs_to_decide(total, level, options->threshold);
	double high = total->estimate.high;
	AUTO_BUF struct buf line = { 0 };

	if (isnan(high))
		buf_printf(&line, "%s: a side with one run cannot show its noise", title);
	else if (isinf(high))
		buf_printf(&line, "%s: the baseline is too small or too noisy to bound the change",
			   title);
	else
		buf_printf(&line, "%s: the total may be up %.1f%%, and a pass needs less than %g%%",
			   title, high, 2 * options->threshold);
	if (runs)
		buf_printf(&line, "; about %zu runs a side are needed", runs);
	else
		buf_puts(&line, "; more runs would not decide it, but longer ones may");
	if (isnan(high) && metric_is_count(total->metric) && !options->exact_counts)
		buf_puts(&line, ", or --exact-counts");
	else if (isnan(high) && options->exact_counts)
		buf_puts(&line, ", since it is not an exact count (--event can leave it out)");
	strings_add(&comparison->doubts, buf_string(&line));
	comparison->runs_needed = MAX(comparison->runs_needed, runs);
}

/*
 * A handful of errors that come and go has no useful percentage, and would keep every gate
 * undecided. They can fail a gate, but once they can be tested they need not be bounded.
 */
static bool blocks_pass(const struct finding *finding)
{
	return finding->is_total && finding->verdict == VERDICT_INCONCLUSIVE &&
	       (finding->metric->measure != MEASURE_ERRORS || isnan(finding->estimate.high));
}

static void warn_of_inexact_counts(struct comparison *comparison)
{
	size_t count = 0;

	vec_for_each(finding, &comparison->findings)
		count += metric_is_count(finding->metric) &&
			 !is_exact(&comparison->options, finding);
	if (count && comparison->options.exact_counts)
		lines_add(&comparison->warnings,
			  "counts that vary between runs are tested like times: %zu", count);
}

void comparison_judge(struct comparison *comparison)
{
	double row_level = level_of_tests(comparison, false);
	double total_level = level_of_tests(comparison, true);
	bool doubted = comparison->doubts.count, regressed = false;

	vec_for_each(finding, &comparison->findings) {
		judge_finding(&comparison->options, finding,
			      finding->is_total ? total_level : row_level);
		regressed |= finding->verdict == VERDICT_REGRESSION && !comparison->unfair;
	}
	warn_of_inexact_counts(comparison);
	if (isnan(comparison->options.threshold))
		return;
	vec_for_each(finding, &comparison->findings) {
		if (!regressed && blocks_pass(finding))
			doubt_total(comparison, finding, total_level);
		if (comparison->unfair || (doubted && finding->verdict == VERDICT_PASS))
			finding->verdict = VERDICT_INCONCLUSIVE;
	}
	if (!comparison->findings.count && !comparison->doubts.count)
		lines_add(&comparison->doubts, "the two sides have no event in common");
	if (regressed)
		comparison->verdict = VERDICT_REGRESSION;
	else
		comparison->verdict =
			comparison->doubts.count ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}
