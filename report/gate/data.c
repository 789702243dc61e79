/* A comparison for programs, as JSON or CSV. */
#include "format/base/text.h"
#include "report/gate/print.h"

/* As CSV calls it. Each kind has a list of its own in JSON. */
static const char *kind_of(const struct finding *finding)
{
	if (finding->metric)
		return finding->is_total ? "total" : "row";
	return finding_class(finding) == CLASS_SPAN ? "span" : "counter";
}

static const char *measure_of(const struct finding *finding)
{
	static const char *const measures[] = {
		[MEASURE_PERIOD] = "period", [MEASURE_SUM] = "sum",	[MEASURE_CALLS] = "calls",
		[MEASURE_ERRORS] = "errors", [MEASURE_BYTES] = "bytes",
	};

	if (finding->metric)
		return measures[finding->metric->measure];
	return finding->figure.quantile ? finding->figure.quantile : "value";
}

/* @subject is the name of the column that says what was measured. */
static void add_columns(const struct gate_printer *printer, const char *subject,
			struct table *table)
{
	static const char *const names[] = { "baseline", "new",	   "change",	"low",
					     "high",	 "delta",  "delta_low", "delta_high",
					     "p",	 "status", "verdict" };
	static const char *const details[] = { "function", "path",	 "culprit",   "wait",
					       "moved",	   "moved_from", "net_change" };
	bool csv = printer->style->format == FORMAT_CSV;

	table_column(table, NULL, csv ? "kind" : NULL, ALIGN_LEFT);
	table_column(table, NULL, subject, ALIGN_LEFT);
	table_column(table, NULL, "measure", ALIGN_LEFT);
	table_column(table, NULL, "syscall", ALIGN_LEFT);
	keyset_add_columns(printer->keys, table);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_column(table, NULL, names[i], ALIGN_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(details); i++)
		table_column(table, NULL, csv ? NULL : details[i], ALIGN_LEFT);
}

static void add_text_if(struct table *table, const char *text)
{
	if (text)
		table_text(table, text);
	else
		table_skip(table);
}

static void add_path(const struct gate_printer *printer, const struct finding *finding,
		     struct table *table)
{
	AUTO_BUF struct buf path = { 0 };

	for (size_t i = finding->path.count; i--;) {
		buf_puts(&path, path.size ? ", " : "[");
		text_json(&path, intern_key(&printer->keys->texts, finding->path.items[i]));
		buf_puts(&path, i ? "" : "]");
	}
	table_raw(table, buf_bytes(&path));
}

static void add_inflow(const struct gate_printer *printer, const struct inflow *inflow,
		       struct table *table)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	AUTO_BUF struct buf text = { 0 };

	vec_for_each(donor, &inflow->donors) {
		comparison_print_row(printer->comparison, 0, *donor, &text);
		strings_add(&names, buf_string(&text));
		text.size = 0;
	}
	json_strings(&text, &names);
	table_real(table, inflow->amount, 3);
	table_raw(table, buf_bytes(&text));
	table_real(table, inflow->estimate.change, 3);
}

/* What only JSON has. */
static void add_details(const struct gate_printer *printer, const struct finding *finding,
			struct table *table)
{
	int position = keyset_find(printer->keys, "sym");
	const struct key_value *sym =
		position < 0 ? NULL : keyset_value(printer->keys, finding->key, position);
	const struct finding *culprit = finding->culprit;
	AUTO_BUF struct buf row = { 0 };

	add_text_if(table, sym ? sym->function : NULL);
	add_path(printer, finding, table);
	if (culprit)
		comparison_print_row(printer->comparison, culprit->call, culprit->key, &row);
	add_text_if(table, culprit ? buf_string(&row) : NULL);
	add_text_if(table, finding->wait);
	if (finding->inflow.donors.count)
		add_inflow(printer, &finding->inflow, table);
	while (table->cells.count % table->columns.count)
		table_skip(table);
}

static void add_row(const struct gate_printer *printer, const struct finding *finding,
		    struct table *table)
{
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
	const char *status = finding_status(finding);
	bool judged = comparison_is_gated(printer->comparison) && !finding->figure.advisory;

	table_text(table, kind_of(finding));
	table_text(table, finding->metric ? finding->metric->source->name : finding->figure.name);
	table_text(table, measure_of(finding));
	add_text_if(table, finding->call ? keyset_text(printer->keys, finding->call) : NULL);
	keyset_add_cells(printer->keys, finding->key, table);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		table_real(table, numbers[i], 3);
	table_real(table, estimate->p_more, 9);
	table_text(table, status ? status : "unclear");
	add_text_if(table, judged ? verdict_name(finding->verdict) : NULL);
	add_details(printer, finding, table);
}

/* The findings of one @kind, or all if it is NULL. */
static void print_table(const struct gate_printer *printer, const char *kind, const char *subject)
{
	AUTO_TABLE struct table table = { .style = printer->style };

	add_columns(printer, subject, &table);
	vec_for_each(finding, &printer->order)
		if (!kind || !strcmp(kind_of(*finding), kind))
			add_row(printer, *finding, &table);
	table_print(&table, printer->output);
}

void gate_print_csv(const struct gate_printer *printer)
{
	print_table(printer, NULL, "event");
}

static void print_list(const struct gate_printer *printer, const char *kind, const char *subject)
{
	buf_printf(&printer->output->buf, ",\n \"%ss\": ", kind);
	print_table(printer, kind, subject);
}

void gate_print_json(const struct gate_printer *printer)
{
	const struct comparison *comparison = printer->comparison;
	struct buf *out = &printer->output->buf;

	buf_puts(out, "{\"schema\": 1, ");
	if (comparison_is_gated(comparison))
		buf_printf(out, "\"verdict\": \"%s\", \"threshold\": %g",
			   verdict_name(comparison->verdict), comparison->options.threshold);
	else
		buf_puts(out, "\"verdict\": null, \"threshold\": null");
	buf_printf(out, ", \"runs\": {\"baseline\": %zu, \"new\": %zu}, \"runs_needed\": ",
		   comparison_runs(comparison, SIDE_BASELINE),
		   comparison_runs(comparison, SIDE_NEW));
	if (comparison->runs_needed)
		buf_decimal(out, comparison->runs_needed);
	else
		buf_puts(out, "null");
	buf_printf(out, ",\n \"pairs\": %zu, \"pairing\": ", comparison->partners.count);
	if (comparison_is_paired(comparison))
		buf_printf(out, "\"%s\"", comparison_pairing(comparison));
	else
		buf_puts(out, "null");
	buf_printf(out, ", \"min_share\": %g, \"ignored\": %zu,\n \"reasons\": ",
		   comparison->options.min_share, comparison->ignored);
	json_strings(out, &comparison->doubts);
	buf_puts(out, ",\n \"warnings\": ");
	json_strings(out, &comparison->warnings);
	buf_puts(out, ",\n \"next\": ");
	json_strings(out, &comparison->advice);
	print_list(printer, "total", "event");
	print_list(printer, "row", "event");
	print_list(printer, "span", "name");
	print_list(printer, "counter", "name");
	buf_puts(out, "}\n");
}
