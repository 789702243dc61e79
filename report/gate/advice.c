/*
 * What to do about a comparison: the warnings of counters that are not gated, and the next steps.
 */
#include "report/gate/comparison.h"
#include "report/times.h"

/* Without a threshold, a smaller rise, in percent, gets no warning. */
#define NOTABLE_RISE 2

static bool has_risen(const struct comparison *comparison, const struct finding *finding)
{
	double least =
		comparison_is_gated(comparison) ? comparison->options.threshold : NOTABLE_RISE;

	return finding && finding->trend == TREND_UP && finding->estimate.change > least;
}

/* The warning goes before all others, since it is about the program and they are about the runs. */
static void warn_of_rise(struct comparison *comparison, const char *name, const char *title)
{
	const struct finding *counter = comparison_counter(comparison, name);
	struct strings *warnings = &comparison->warnings;
	AUTO_BUF struct buf line = { 0 };

	if (!has_risen(comparison, counter) || !counter->figure.advisory)
		return;
	buf_printf(&line, "%s is up %.1f%%, from ", title, counter->estimate.change);
	finding_print_cost(counter, counter->sides[SIDE_BASELINE].mean, false, &line);
	buf_puts(&line, " to ");
	finding_print_cost(counter, counter->sides[SIDE_NEW].mean, false, &line);
	if (counter->wait)
		buf_printf(&line, " (%s)", counter->wait);
	lines_add(warnings, "%s; --gate %s makes that a part of the verdict", buf_string(&line),
		  name);

	char *added = vec_last(warnings);

	memmove(warnings->items + 1, warnings->items, (warnings->count - 1) * sizeof(added));
	warnings->items[0] = added;
}

/* As one word of a shell's command. */
static void print_word(struct buf *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:=,@";
	bool quoted = word[strspn(word, plain)];

	buf_puts(out, quoted ? " '" : " ");
	for (; *word; word++) {
		if (*word == '\'')
			buf_puts(out, "'\\'");
		buf_putc(out, *word);
	}
	buf_puts(out, quoted ? "'" : "");
}

static void print_inputs(struct buf *out, const struct comparison *comparison, enum side side)
{
	vec_for_each(path, &comparison->sides[side].inputs->paths) {
		buf_puts(out, side == SIDE_NEW ? " -i" : " --baseline");
		print_word(out, *path);
	}
}

/* Adds "PURPOSE: kt-report -i NEW OPTION VALUE". @value may be NULL. */
static void advise_view(struct comparison *comparison, const char *purpose, const char *option,
			const char *value)
{
	AUTO_BUF struct buf words = { 0 };

	print_inputs(&words, comparison, SIDE_NEW);
	print_word(&words, option);
	if (value)
		print_word(&words, value);
	lines_add(&comparison->advice, "%s: kt-report%s", purpose, buf_string(&words));
}

/*
 * The row to look at first: the one that grew most, of the first event that failed.
 * The rows of waits are the kernel's functions, and --waits says more than those.
 */
static const struct finding *find_worst_row(const struct comparison *comparison)
{
	const struct finding *worst = NULL;

	vec_for_each(finding, &comparison->findings) {
		const struct finding *row = finding->is_total ? finding->culprit : finding;

		if (!row || !finding_fails(finding) || metric_is_waiting(row->metric))
			continue;
		if (!worst || (row->metric == worst->metric &&
			       finding_net(row)->delta > finding_net(worst)->delta))
			worst = row;
	}
	return worst;
}

static void advise_on_rows(struct comparison *comparison)
{
	const struct keyset *keys = comparison->sides[SIDE_NEW].profile.keys;
	const struct finding *worst = find_worst_row(comparison);
	int position = keyset_find(keys, "sym");
	AUTO_BUF struct buf inputs = { 0 };

	if (!worst)
		return;
	if (!comparison_has_stacks(comparison, worst->metric)) {
		lines_add(
			&comparison->advice,
			"record with -g, to see the call path that grew and to tell inlining from growth");
		return;
	}

	const struct key_value *sym =
		position < 0 ? NULL : keyset_value(keys, worst->key, position);

	if (sym && strcmp(sym->name, NAME_UNKNOWN))
		advise_view(comparison, "see its callers and callees", "--focus", sym->name);
	print_inputs(&inputs, comparison, SIDE_BASELINE);
	print_inputs(&inputs, comparison, SIDE_NEW);
	lines_add(&comparison->advice,
		  "see all that changed: kt-script%s --format flamegraph >diff.html",
		  buf_string(&inputs));
}

static void advise_on_figures(struct comparison *comparison)
{
	const struct finding *wall = comparison_counter(comparison, COUNTER_WALL);
	const struct finding *cpu = comparison_counter(comparison, COUNTER_CPU);

	vec_for_each(finding, &comparison->findings) {
		if (finding->figure.quantile && finding_fails(finding)) {
			advise_view(comparison, "see the slowest spans", "--span",
				    comparison->options.span->text);
			break;
		}
	}
	if (has_risen(comparison, comparison_counter(comparison, COUNTER_RSS)))
		lines_add(&comparison->advice,
			  "record with -g -e page-faults, to see where the memory is first used");
	if (!has_risen(comparison, wall))
		return;
	if (trace_has_source(comparison->sides[SIDE_NEW].summary, SOURCE_SCHED))
		advise_view(comparison, "see what the new build waits for", "--waits", NULL);
	else if (!cpu || cpu->estimate.delta < wall->estimate.delta / 2)
		lines_add(&comparison->advice, "record with -g --sched, to see which wait grew");
}

/* The runs needed assume that every pair is noisy, which overstates them if only one was. */
static void advise_on_outlier(struct comparison *comparison)
{
	vec_for_each(finding, &comparison->findings) {
		AUTO_BUF struct buf title = { 0 };

		if (!finding->outlier || !finding->blocks_pass)
			continue;
		finding_print_title(finding, &title);
		lines_add(
			&comparison->advice,
			"record the same again: pair %u alone makes most of the noise in %s, so something may have disturbed it",
			finding->outlier, buf_string(&title));
		return;
	}
}

static void advise_on_noise(struct comparison *comparison)
{
	advise_on_outlier(comparison);

	const char *lead = comparison->advice.count ? "if that recurs, " : "";

	if (comparison->runs_needed)
		lines_add(&comparison->advice, "%srecord again with --repeat %zu", lead,
			  comparison->runs_needed);
	else
		lines_add(&comparison->advice, "%srecord a workload that runs for longer", lead);
	if (!comparison_is_paired(comparison))
		lines_add(
			&comparison->advice,
			"or record both builds at once with --baseline-command, which needs fewer runs");
	else if (!comparison->together)
		lines_add(&comparison->advice,
			  "or, to gate on CPU time, cancel most noise with --pairing together");
}

void comparison_advise(struct comparison *comparison)
{
	warn_of_rise(comparison, COUNTER_RSS, "peak memory");
	warn_of_rise(comparison, COUNTER_WALL, "wall time");
	if (comparison->verdict == VERDICT_REGRESSION)
		advise_on_rows(comparison);
	else if (comparison->untrusted)
		lines_add(
			&comparison->advice,
			"mend what is listed at the top and record again; more runs will not help");
	else if (comparison->verdict == VERDICT_INCONCLUSIVE)
		advise_on_noise(comparison);
	advise_on_figures(comparison);
	if (!comparison_is_gated(comparison))
		lines_add(&comparison->advice, "add --fail-above PERCENT for a verdict");
	if (comparison->advice.count)
		return;
	if (comparison->verdict == VERDICT_REGRESSION)
		advise_view(comparison, "see where the new build's time goes", "--summary", NULL);
	else
		lines_add(&comparison->advice, "nothing; no cost that is gated has grown past %g%%",
			  comparison->options.threshold);
}
