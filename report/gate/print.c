/* Puts the findings in order, and prints them in the chosen format. */
#include "report/gate/print.h"

#include "format/cli/message.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "pass", "regression", "inconclusive" };

	return names[verdict];
}

const char *comparison_pairing(const struct comparison *comparison)
{
	return pair_mode_name(comparison->together ? PAIR_TOGETHER : PAIR_TURNS);
}

enum finding_class finding_class(const struct finding *finding)
{
	if (finding->metric)
		return CLASS_EVENT;
	return finding->figure.quantile ? CLASS_SPAN : CLASS_COUNTER;
}

bool finding_has_moved(const struct finding *finding)
{
	return finding->moved_out ||
	       (finding->inflow.donors.count && finding->verdict != VERDICT_REGRESSION);
}

const char *finding_status(const struct finding *finding)
{
	bool time = finding_is_time(finding);

	if (finding_has_moved(finding))
		return "moved";
	if (!finding->is_total && finding->sides[SIDE_BASELINE].mean == 0)
		return "added";
	if (!finding->is_total && finding->sides[SIDE_NEW].mean == 0)
		return "removed";
	if (finding->trend == TREND_UP)
		return time ? "slower" : "more";
	if (finding->trend == TREND_DOWN)
		return time ? "faster" : "fewer";
	return NULL;
}

static int compare_rows(const struct keyset *keys, const struct finding *a, const struct finding *b)
{
	if (finding_fails(a) != finding_fails(b))
		return finding_fails(b) - finding_fails(a);
	if (fabs(a->estimate.delta) != fabs(b->estimate.delta))
		return COMPARE(fabs(b->estimate.delta), fabs(a->estimate.delta));
	if (a->sides[SIDE_NEW].mean != b->sides[SIDE_NEW].mean)
		return COMPARE(b->sides[SIDE_NEW].mean, a->sides[SIDE_NEW].mean);
	if (a->call && b->call && a->call != b->call)
		return strcmp(keyset_text(keys, a->call), keyset_text(keys, b->call));
	return keyset_compare(keys, a->key, b->key);
}

static int compare_findings(const void *left, const void *right, void *keys)
{
	const struct finding *a = *(const struct finding *const *)left;
	const struct finding *b = *(const struct finding *const *)right;

	if (finding_class(a) != finding_class(b))
		return COMPARE(finding_class(a), finding_class(b));
	if (!a->metric)
		return COMPARE(a, b);
	if (a->metric != b->metric)
		return COMPARE(a->metric, b->metric);
	if (a->is_total != b->is_total)
		return b->is_total - a->is_total;
	return compare_rows(keys, a, b);
}

/* A log shows stderr, where the output of a script's step often goes to a file. */
static void tell_verdict(const struct gate_printer *printer)
{
	const struct comparison *comparison = printer->comparison;

	vec_for_each(warning, &comparison->warnings)
		message("warning: %s", *warning);
	vec_for_each(doubt, &comparison->doubts)
		message("%s: %s",
			comparison->verdict == VERDICT_INCONCLUSIVE ? "inconclusive" : "warning",
			*doubt);
	if (comparison->verdict == VERDICT_REGRESSION)
		message("regression: above the threshold of %g%%", comparison->options.threshold);
}

void comparison_print(const struct comparison *comparison, const struct style *style,
		      struct output *output)
{
	struct keyset *keys = comparison->sides[SIDE_NEW].profile.keys;
	struct gate_printer printer = {
		.comparison = comparison, .keys = keys, .style = style, .output = output
	};

	vec_for_each(finding, &comparison->findings)
		vec_push(&printer.order, finding);
	if (printer.order.count)
		qsort_r(printer.order.items, printer.order.count, sizeof(*printer.order.items),
			compare_findings, keys);
	if (style_is_for_people(style))
		gate_print_text(&printer);
	else if (style->format == FORMAT_JSON)
		gate_print_json(&printer);
	else
		gate_print_csv(&printer);
	if (style->format != FORMAT_TEXT && !style->quiet)
		tell_verdict(&printer);
	vec_deinit(&printer.order);
}
