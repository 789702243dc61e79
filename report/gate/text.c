/* A comparison for people: the verdict first, then the tables, and last what to do next. */
#include "format/base/text.h"
#include "report/gate/print.h"

/* Of a longer path, people see the innermost frames. */
#define PATH_SHOWN 16
#define DONORS_SHOWN 4
#define MOVES_SHOWN 10

static void add_cost(struct table *table, const struct finding *finding, double cost, bool sign)
{
	AUTO_BUF struct buf text = { 0 };

	finding_print_cost(finding, cost, sign, &text);
	table_text(table, buf_string(&text));
}

/* In percent; or as a cost, where the baseline is too near to nothing for that. */
static void print_interval(struct buf *out, const struct finding *finding,
			   const struct estimate *estimate)
{
	if (isnan(estimate->low))
		return;
	if (estimate->delta_low == estimate->delta_high) {
		buf_puts(out, "exact");
	} else if (isfinite(estimate->high) && finding->sides[SIDE_NEW].mean > 0) {
		buf_printf(out, "%+.1f%% to %+.1f%%", estimate->low, estimate->high);
	} else {
		finding_print_cost(finding, estimate->delta_low, true, out);
		buf_puts(out, " to ");
		finding_print_cost(finding, estimate->delta_high, true, out);
	}
}

static void add_name_columns(const struct gate_printer *printer, const struct finding *first,
			     struct table *table)
{
	if (!first->metric) {
		table_column(table, first->figure.quantile ? "Span" : "Counter", NULL, ALIGN_LEFT);
		return;
	}

	bool calls = source_is(first->metric->source, KIND_CALL);

	if (calls)
		table_column(table, "Syscall", NULL, ALIGN_LEFT);
	if (!calls || printer->comparison->options.calls_by_place)
		keyset_add_columns(printer->keys, table);
}

static void add_name(const struct gate_printer *printer, const struct finding *finding,
		     struct table *table)
{
	AUTO_BUF struct buf title = { 0 };

	if (!finding->metric) {
		finding_print_title(finding, &title);
		if (!finding->figure.advisory && comparison_is_gated(printer->comparison))
			buf_puts(&title, " (gated)");
		table_text(table, buf_string(&title));
	} else if (finding->is_total) {
		table_text(table, "[total]");
	} else if (finding->call) {
		table_text(table, keyset_text(printer->keys, finding->call));
	}
	if (!finding->is_total && (!finding->call || printer->comparison->options.calls_by_place))
		keyset_add_cells(printer->keys, finding->key, table);
	while (table->cells.count % table->columns.count)
		table_skip(table);
}

static void add_row(const struct gate_printer *printer, const struct finding *finding,
		    struct table *table)
{
	const struct estimate *estimate = &finding->estimate;
	const char *status = finding_status(finding);
	AUTO_BUF struct buf text = { 0 };

	add_cost(table, finding, finding->sides[SIDE_BASELINE].mean, false);
	add_cost(table, finding, finding->sides[SIDE_NEW].mean, false);
	add_cost(table, finding, estimate->delta, true);
	if (isfinite(estimate->change))
		buf_printf(&text, "%+.1f%%", estimate->change);
	table_text(table, buf_string(&text));
	text.size = 0;
	print_interval(&text, finding, estimate);
	table_text(table, buf_string(&text));
	text.size = 0;
	buf_puts(&text, status ? status : "");
	if (finding_fails(finding))
		buf_puts(&text, status ? ": REGRESSION" : "REGRESSION");
	table_text(table, buf_string(&text));
	add_name(printer, finding, table);
}

static void print_caption(const struct gate_printer *printer, const struct finding *first)
{
	const struct metric *metric = first->metric;
	struct buf *out = &printer->output->buf;

	if (metric)
		style_remark(
			printer->style, out, "%s%s%s, mean of a run%s%s", metric_title(metric),
			metric->summed ? ", sum of " : "", metric->summed ? metric->summed : "",
			printer->comparison->options.children ? ", with children" : "",
			first->is_counted ? "; the total is counted, and the rows are sampled" :
					    "");
	else
		style_remark(printer->style, out, "%s, mean of a run",
			     first->figure.quantile ? "Spans" : "Counters");
	style_remark(printer->style, out, "%s", "");
}

/* Prints the findings of one table from @index on, and returns the index after them. */
static size_t print_table(const struct gate_printer *printer, size_t index)
{
	static const char *const titles[] = { "Baseline", "New", "Delta", "Change",
					      "95% interval" };
	const struct finding *first = printer->order.items[index];
	AUTO_TABLE struct table table = { .style = printer->style };

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_column(&table, titles[i], NULL, ALIGN_RIGHT);
	table_column(&table, "Status", NULL, ALIGN_LEFT);
	add_name_columns(printer, first, &table);
	for (; index < printer->order.count; index++) {
		const struct finding *finding = printer->order.items[index];

		if (finding->metric != first->metric ||
		    finding_class(finding) != finding_class(first))
			break;
		add_row(printer, finding, &table);
	}
	print_caption(printer, first);
	table_print(&table, printer->output);
	return index;
}

static void print_item(const struct gate_printer *printer, const char *label, const char *text)
{
	struct buf *out = &printer->output->buf;

	buf_puts(out, printer->style->format == FORMAT_MARKDOWN ? "- " : "  ");
	buf_puts(out, label);
	style_escape(printer->style, out, text);
	buf_putc(out, '\n');
}

/* An item that belongs to the one before it. */
static void print_detail(const struct gate_printer *printer, const char *label, const char *text)
{
	buf_puts(&printer->output->buf, "  ");
	print_item(printer, label, text);
}

static void print_subject(const struct gate_printer *printer, const struct finding *finding,
			  struct buf *out)
{
	finding_print_title(finding, out);
	if (!finding->metric)
		return;
	buf_puts(out, finding->is_total ? ", total" : ", ");
	comparison_print_row(printer->comparison, finding->call, finding->key, out);
}

/* "12.00 ms a run from parse, lex". */
static void print_inflow(const struct gate_printer *printer, const struct finding *finding,
			 struct buf *out)
{
	const struct inflow *inflow = &finding->inflow;

	finding_print_cost(finding, inflow->amount, false, out);
	for (size_t i = 0; i < MIN(inflow->donors.count, DONORS_SHOWN); i++) {
		buf_puts(out, i ? ", " : " a run from ");
		comparison_print_row(printer->comparison, 0, inflow->donors.items[i], out);
	}
	buf_puts(out, inflow->donors.count > DONORS_SHOWN ? ", ..." : "");
}

static void print_causes(const struct gate_printer *printer, const struct finding *finding)
{
	const struct finding *culprit = finding->culprit;
	AUTO_BUF struct buf moved = { 0 }, row = { 0 }, path = { 0 };

	if (finding->inflow.donors.count) {
		print_inflow(printer, finding, &moved);
		print_detail(printer, "beyond what moved: ", buf_string(&moved));
	}
	if (culprit) {
		comparison_print_row(printer->comparison, culprit->call, culprit->key, &row);
		buf_puts(&row, ", ");
		finding_print_cost(culprit, finding_net(culprit)->delta, true, &row);
		print_detail(printer, "most in: ", buf_string(&row));
	}
	if (finding->wait)
		print_detail(printer, "wait: ", finding->wait);
	if (!finding->path.count)
		return;
	buf_puts(&path, finding->path.count > PATH_SHOWN ? "... > " : "");
	for (size_t i = MIN(finding->path.count, PATH_SHOWN); i--;)
		buf_printf(&path, "%s%s", keyset_text(printer->keys, finding->path.items[i]),
			   i ? " > " : "");
	print_detail(printer, "path: ", buf_string(&path));
}

static void print_regression(const struct gate_printer *printer, const struct finding *finding)
{
	const struct estimate *estimate = finding_net(finding);
	AUTO_BUF struct buf line = { 0 };

	print_subject(printer, finding, &line);
	buf_puts(&line, ": ");
	finding_print_cost(finding, estimate->delta, true, &line);
	buf_puts(&line, finding->figure.quantile ? "" : " a run");
	if (isfinite(estimate->change))
		buf_printf(&line, ", %+.1f%% (", estimate->change);
	else
		buf_puts(&line, ", added (");
	print_interval(&line, finding, estimate);
	buf_putc(&line, ')');
	print_item(printer, "", buf_string(&line));
	print_causes(printer, finding);
}

static void print_moves(const struct gate_printer *printer)
{
	size_t count = 0;

	vec_for_each(item, &printer->order) {
		const struct finding *finding = *item;
		AUTO_BUF struct buf line = { 0 };

		if (!finding->inflow.donors.count || !finding_has_moved(finding) ||
		    count++ >= MOVES_SHOWN)
			continue;
		print_subject(printer, finding, &line);
		buf_puts(&line, ": ");
		print_inflow(printer, finding, &line);
		print_item(printer, "moved: ", buf_string(&line));
	}
	if (count > MOVES_SHOWN) {
		AUTO_FREE char *rest = mem_printf("%zu more", count - MOVES_SHOWN);

		print_item(printer, "moved: ", rest);
	}
}

static void print_verdict(const struct gate_printer *printer)
{
	const struct comparison *comparison = printer->comparison;
	bool markdown = printer->style->format == FORMAT_MARKDOWN;
	bool gated = comparison_is_gated(comparison);
	struct buf *out = &printer->output->buf;

	if (gated)
		buf_printf(out, "%sVerdict: %s (threshold %g%%)\n%s", markdown ? "## " : "",
			   verdict_name(comparison->verdict), comparison->options.threshold,
			   markdown ? "\n" : "");
	vec_for_each(finding, &printer->order)
		if (finding_fails(*finding))
			print_regression(printer, *finding);
	vec_for_each(doubt, &comparison->doubts)
		print_item(printer, gated ? "" : "warning: ", *doubt);
	vec_for_each(warning, &comparison->warnings)
		print_item(printer, "warning: ", *warning);
	print_moves(printer);
	if (out->size && !ends_with(buf_string(out), "\n\n"))
		buf_putc(out, '\n');
}

void gate_print_text(const struct gate_printer *printer)
{
	const struct comparison *comparison = printer->comparison;
	struct buf *out = &printer->output->buf;

	print_verdict(printer);
	style_remark(printer->style, out, "Runs: %zu baseline, %zu new",
		     comparison_runs(comparison, SIDE_BASELINE),
		     comparison_runs(comparison, SIDE_NEW));
	if (comparison_is_paired(comparison))
		style_remark(printer->style, out, "Pairs: %zu, %s%s", comparison->partners.count,
			     comparison_pairing(comparison),
			     comparison->together ? "; wall time includes the other build's" : "");
	if (comparison->ignored)
		style_remark(printer->style, out, "Ignored: %zu row%s below %g%% of the total",
			     comparison->ignored, plural(comparison->ignored),
			     comparison->options.min_share);
	style_remark(printer->style, out, "%s", "");
	for (size_t index = 0; index < printer->order.count;)
		index = print_table(printer, index);
	vec_for_each(line, &comparison->advice)
		style_remark(printer->style, out, "Next: %s", *line);
}
