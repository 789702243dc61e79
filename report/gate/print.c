/* A comparison for people, with the verdict first, or for programs. */
#include <inttypes.h>
#include <math.h>

#include "format/base/text.h"
#include "format/cli/message.h"
#include "report/gate/comparison.h"

/* Of a longer path, people see the innermost frames. */
#define PATH_SHOWN 16

struct printer {
	const struct comparison *comparison;
	const struct keyset *keys;
	const struct style *style;
	struct output *output;
	bool gated;
	VEC(const struct finding *) order; /* by metric; the total, regressions, the rest */
};

static const char *const verdict_names[] = { "pass", "regression", "inconclusive" };

static int compare_findings(const void *left, const void *right, void *context)
{
	const struct keyset *keys = context;
	const struct finding *a = *(const struct finding *const *)left;
	const struct finding *b = *(const struct finding *const *)right;
	int order = COMPARE(a->metric, b->metric) ?: b->is_total - a->is_total;

	order = order ?: (b->verdict == VERDICT_REGRESSION) - (a->verdict == VERDICT_REGRESSION);
	order = order ?: COMPARE(fabs(b->estimate.delta), fabs(a->estimate.delta));
	order = order ?: COMPARE(b->sides[SIDE_NEW].mean, a->sides[SIDE_NEW].mean);
	if (!order && a->call)
		order = strcmp(keyset_text(keys, a->call), keyset_text(keys, b->call));
	return order ?: keyset_compare(keys, a->key, b->key);
}

static const char *status_of(const struct finding *finding)
{
	bool time = metric_is_time(finding->metric);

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

/* For people. */

static void print_cost(struct buf *out, const struct metric *metric, double cost, bool sign)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	if (!metric_is_time(metric)) {
		int decimals = fabs(cost) < 1000 && fabs(cost - rint(cost)) >= 0.05;

		buf_printf(out, sign ? "%+.*f" : "%.*f", decimals, cost);
		return;
	}
	for (; fabs(cost) >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		cost /= 1000;
	buf_printf(out, sign ? "%+.*f %s" : "%.*f %s", unit ? 2 : 0, cost, units[unit]);
}

static void add_cost(struct table *table, const struct metric *metric, double cost, bool sign)
{
	AUTO_BUF struct buf text = { 0 };

	print_cost(&text, metric, cost, sign);
	table_text(table, buf_string(&text));
}

/* In percent; or as a cost, where the baseline is too near to nothing for that. */
static void print_interval(struct buf *out, const struct finding *finding)
{
	const struct estimate *estimate = &finding->estimate;

	if (isnan(estimate->low))
		return;
	if (estimate->delta_low == estimate->delta_high) {
		buf_puts(out, "exact");
	} else if (isfinite(estimate->high) && finding->sides[SIDE_NEW].mean > 0) {
		buf_printf(out, "%+.1f%% to %+.1f%%", estimate->low, estimate->high);
	} else {
		print_cost(out, finding->metric, estimate->delta_low, true);
		buf_puts(out, " to ");
		print_cost(out, finding->metric, estimate->delta_high, true);
	}
}

static void add_readable_row(const struct printer *printer, const struct finding *finding,
			     struct table *table)
{
	const struct estimate *estimate = &finding->estimate;
	AUTO_BUF struct buf text = { 0 };

	add_cost(table, finding->metric, finding->sides[SIDE_BASELINE].mean, false);
	add_cost(table, finding->metric, finding->sides[SIDE_NEW].mean, false);
	add_cost(table, finding->metric, estimate->delta, true);
	if (isfinite(estimate->change))
		buf_printf(&text, "%+.1f%%", estimate->change);
	table_text(table, buf_string(&text));
	text.size = 0;
	print_interval(&text, finding);
	table_text(table, buf_string(&text));
	text.size = 0;
	buf_puts(&text, status_of(finding) ?: "");
	buf_puts(&text, finding->verdict == VERDICT_REGRESSION ? ": REGRESSION" : "");
	table_text(table, buf_string(&text));
	if (finding->is_total)
		table_text(table, "[total]");
	else if (finding->call)
		table_text(table, keyset_text(printer->keys, finding->call));
	if (!finding->is_total && (!finding->call || printer->comparison->options.calls_by_place))
		keyset_add_cells(printer->keys, finding->key, table);
	while (table->cells.count % table->columns.count)
		table_skip(table);
}

/* Prints the findings of one metric from @index on, and returns the index after them. */
static size_t print_metric(const struct printer *printer, size_t index)
{
	static const char *const titles[] = { "Baseline", "New", "Delta", "Change",
					      "95% interval" };
	const struct metric *metric = printer->order.items[index]->metric;
	AUTO_TABLE struct table table = { .style = printer->style };
	bool calls = source_is(metric->source, KIND_CALL);

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_column(&table, titles[i], NULL, ALIGN_RIGHT);
	table_column(&table, "Status", NULL, ALIGN_LEFT);
	if (calls)
		table_column(&table, "Syscall", NULL, ALIGN_LEFT);
	if (!calls || printer->comparison->options.calls_by_place)
		keyset_add_columns(printer->keys, &table);
	for (; index < printer->order.count && printer->order.items[index]->metric == metric;
	     index++)
		add_readable_row(printer, printer->order.items[index], &table);
	style_remark(printer->style, &printer->output->buf, "%s%s%s, mean of a run%s",
		     metric_title(metric), metric->summed ? ", sum of " : "",
		     metric->summed ? metric->summed : "",
		     printer->comparison->options.children ? ", with children" : "");
	style_remark(printer->style, &printer->output->buf, "%s", "");
	table_print(&table, printer->output);
	return index;
}

static void print_item(const struct printer *printer, const char *label, const char *text)
{
	struct buf *out = &printer->output->buf;

	buf_puts(out, printer->style->format == FORMAT_MARKDOWN ? "- " : "  ");
	buf_puts(out, label);
	style_escape(printer->style, out, text);
	buf_putc(out, '\n');
}

static void print_subject(const struct printer *printer, const struct finding *finding,
			  struct buf *out)
{
	buf_printf(out, "%s,", metric_title(finding->metric));
	if (finding->is_total)
		buf_puts(out, " total");
	if (finding->call)
		buf_printf(out, " %s", keyset_text(printer->keys, finding->call));
	for (size_t i = 0; i < printer->keys->count; i++) {
		const struct key_value *value = keyset_value(printer->keys, finding->key, i);

		if (value)
			buf_printf(out, " %s", value->label);
	}
}

static void print_regression(const struct printer *printer, const struct finding *finding)
{
	AUTO_BUF struct buf line = { 0 };

	print_subject(printer, finding, &line);
	buf_puts(&line, ": ");
	print_cost(&line, finding->metric, finding->estimate.delta, true);
	if (isfinite(finding->estimate.change))
		buf_printf(&line, " a run, %+.1f%% (", finding->estimate.change);
	else
		buf_puts(&line, " a run, added (");
	print_interval(&line, finding);
	buf_putc(&line, ')');
	print_item(printer, "", buf_string(&line));
	if (!finding->path.count)
		return;
	line.size = 0;
	buf_puts(&line, finding->path.count > PATH_SHOWN ? "... > " : "");
	for (size_t i = MIN(finding->path.count, PATH_SHOWN); i--;)
		buf_printf(&line, "%s%s", keyset_text(printer->keys, finding->path.items[i]),
			   i ? " > " : "");
	buf_puts(&printer->output->buf, "  ");
	print_item(printer, "path: ", buf_string(&line));
}

static size_t count_runs(const struct printer *printer, enum side side)
{
	return printer->comparison->sides[side].summary->runs.count;
}

static void print_for_people(const struct printer *printer)
{
	const struct comparison *comparison = printer->comparison;
	bool markdown = printer->style->format == FORMAT_MARKDOWN;
	struct buf *out = &printer->output->buf;

	if (printer->gated)
		buf_printf(out, "%sVerdict: %s (threshold %g%%)\n%s", markdown ? "## " : "",
			   verdict_names[comparison->verdict], comparison->options.threshold,
			   markdown ? "\n" : "");
	vec_for_each(finding, &printer->order)
		if ((*finding)->verdict == VERDICT_REGRESSION)
			print_regression(printer, *finding);
	vec_for_each(doubt, &comparison->doubts)
		print_item(printer, printer->gated ? "" : "warning: ", *doubt);
	vec_for_each(warning, &comparison->warnings)
		print_item(printer, "warning: ", *warning);
	if (out->size && !ends_with(buf_string(out), "\n\n"))
		buf_putc(out, '\n');
	style_remark(printer->style, out, "Runs: %zu baseline, %zu new",
		     count_runs(printer, SIDE_BASELINE), count_runs(printer, SIDE_NEW));
	if (comparison->ignored)
		style_remark(printer->style, out, "Ignored: %zu row%s below %g%% of the total",
			     comparison->ignored, plural(comparison->ignored),
			     comparison->options.min_share);
	style_remark(printer->style, out, "%s", "");
	for (size_t index = 0; index < printer->order.count;)
		index = print_metric(printer, index);
}

/* For programs. */

static void add_exact_columns(const struct printer *printer, struct table *table)
{
	static const char *const names[] = { "baseline", "new",	   "change",	"low",
					     "high",	 "delta",  "delta_low", "delta_high",
					     "p",	 "status", "verdict" };
	bool csv = printer->style->format == FORMAT_CSV;

	table_column(table, NULL, csv ? "kind" : NULL, ALIGN_LEFT);
	table_column(table, NULL, "event", ALIGN_LEFT);
	table_column(table, NULL, "measure", ALIGN_LEFT);
	table_column(table, NULL, "syscall", ALIGN_LEFT);
	keyset_add_columns(printer->keys, table);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_column(table, NULL, names[i], ALIGN_LEFT);
	table_column(table, NULL, csv ? NULL : "path", ALIGN_LEFT);
}

static void add_text_if(struct table *table, const char *text)
{
	if (text)
		table_text(table, text);
	else
		table_skip(table);
}

static void add_exact_row(const struct printer *printer, const struct finding *finding,
			  struct table *table)
{
	static const char *const measures[] = {
		[MEASURE_PERIOD] = "period", [MEASURE_SUM] = "sum",	[MEASURE_CALLS] = "calls",
		[MEASURE_ERRORS] = "errors", [MEASURE_BYTES] = "bytes",
	};
	const struct estimate *estimate = &finding->estimate;
	const double numbers[] = {
		finding->sides[SIDE_BASELINE].mean,
		finding->sides[SIDE_NEW].mean,
		estimate->change,
		estimate->low,
		estimate->high,
		estimate->delta,
		estimate->delta_low,
		estimate->delta_high,
	};
	AUTO_BUF struct buf path = { 0 };

	table_text(table, finding->is_total ? "total" : "row");
	table_text(table, finding->metric->source->name);
	table_text(table, measures[finding->metric->measure]);
	add_text_if(table, finding->call ? keyset_text(printer->keys, finding->call) : NULL);
	keyset_add_cells(printer->keys, finding->key, table);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		table_real(table, numbers[i], 3);
	table_real(table, estimate->p_more, 9);
	table_text(table, status_of(finding) ?: "unclear");
	add_text_if(table, printer->gated ? verdict_names[finding->verdict] : NULL);
	for (size_t i = finding->path.count; i--;) {
		buf_puts(&path, path.size ? ", " : "[");
		text_json(&path, intern_key(&printer->keys->texts, finding->path.items[i]));
		buf_puts(&path, i ? "" : "]");
	}
	table_raw(table, buf_bytes(&path));
}

static void print_exact_table(const struct printer *printer, bool totals, bool rows)
{
	AUTO_TABLE struct table table = { .style = printer->style };

	add_exact_columns(printer, &table);
	vec_for_each(finding, &printer->order)
		if ((*finding)->is_total ? totals : rows)
			add_exact_row(printer, *finding, &table);
	table_print(&table, printer->output);
}

static void print_json(const struct printer *printer)
{
	const struct comparison *comparison = printer->comparison;
	struct buf *out = &printer->output->buf;

	buf_puts(out, "{\"schema\": 1, ");
	if (printer->gated)
		buf_printf(out, "\"verdict\": \"%s\", \"threshold\": %g",
			   verdict_names[comparison->verdict], comparison->options.threshold);
	else
		buf_puts(out, "\"verdict\": null, \"threshold\": null");
	buf_printf(out, ", \"runs\": {\"baseline\": %zu, \"new\": %zu}, \"runs_needed\": ",
		   count_runs(printer, SIDE_BASELINE), count_runs(printer, SIDE_NEW));
	if (comparison->runs_needed)
		buf_decimal(out, comparison->runs_needed);
	else
		buf_puts(out, "null");
	buf_printf(out, ",\n \"min_share\": %g, \"ignored\": %zu,\n \"reasons\": ",
		   comparison->options.min_share, comparison->ignored);
	json_strings(out, &comparison->doubts);
	buf_puts(out, ",\n \"warnings\": ");
	json_strings(out, &comparison->warnings);
	buf_puts(out, ",\n \"totals\": ");
	print_exact_table(printer, true, false);
	buf_puts(out, ",\n \"rows\": ");
	print_exact_table(printer, false, true);
	buf_puts(out, "}\n");
}

/* A log shows stderr, where the output of a script's step often goes to a file. */
static void tell_verdict(const struct printer *printer)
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
	struct printer printer = { comparison, keys, style, output,
				   .gated = !isnan(comparison->options.threshold) };

	vec_for_each(finding, &comparison->findings)
		vec_push(&printer.order, finding);
	if (printer.order.count)
		qsort_r(printer.order.items, printer.order.count, sizeof(*printer.order.items),
			compare_findings, keys);
	if (style_is_for_people(style))
		print_for_people(&printer);
	else if (style->format == FORMAT_JSON)
		print_json(&printer);
	else
		print_exact_table(&printer, true, true);
	if (style->format != FORMAT_TEXT && !style->quiet)
		tell_verdict(&printer);
	vec_deinit(&printer.order);
}
