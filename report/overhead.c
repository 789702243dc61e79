#include "report/overhead.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "report/ahead.h"

struct view {
	const struct profile *profile;
	const struct overhead_options *options;
	const struct style *style;
	struct output *output;
	/* The same in every table, since CSV has one heading for them all. */
	bool children, sites;
	struct chain_options chains;
	struct row_chains tree;
	struct chains_ahead ahead;
	struct ranked_rows rows; /* all that are shown, by metric and then by weight */
	size_t first_row;	 /* of the table that is being printed */
	size_t tables;		 /* printed so far */
};

static bool has_table(const struct profile *profile, const struct overhead_options *options,
		      const struct metric *metric)
{
	if (source_is(metric->source, KIND_INCIDENTAL) && !metric->total.samples)
		return false;
	if (!source_is(metric->source, KIND_CALL))
		return !options->only_syscalls;
	if (metric->runs_with_stacks && options->chains.layout != CHAINS_NONE)
		return true;
	return !options->only_syscalls && (metric->summed || profile->keys->fields.count);
}

bool overhead_has_tables(const struct profile *profile, const struct overhead_options *options)
{
	vec_for_each(metric, &profile->metrics)
		if (has_table(profile, options, metric))
			return true;
	return false;
}

static struct weight shown_weight(const struct view *view, const struct row *row)
{
	return view->children ? row->total : row->self;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct view *view = context;
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;

	if (a->root->metric != b->root->metric)
		return COMPARE(a->root->metric, b->root->metric);
	if (shown_weight(view, a).period != shown_weight(view, b).period)
		return COMPARE(shown_weight(view, b).period, shown_weight(view, a).period);
	/* Of two that tie, the caller goes first. */
	if (view->children && a->depth != b->depth)
		return COMPARE(a->depth, b->depth);
	return keyset_compare(view->profile->keys, a->key, b->key);
}

/* Those of the metric @only, or of all if that is NULL. */
static void select_rows(struct view *view, const struct metric *only)
{
	vec_for_each(row, &view->profile->rows) {
		const struct metric *metric = &view->profile->metrics.items[row->root->metric];
		struct weight weight = shown_weight(view, row);

		if (weight.samples && (!only || metric == only) &&
		    has_table(view->profile, view->options, metric) &&
		    percent_of(weight.period, metric->total.period) >= view->options->percent_limit)
			vec_push(&view->rows, row);
	}
}

static void sort_rows(struct view *view)
{
	if (view->rows.count)
		qsort_r(view->rows.items, view->rows.count, sizeof(*view->rows.items), compare_rows,
			view);
}

struct ranked_rows overhead_rank(const struct profile *profile,
				 const struct overhead_options *options, uint32_t metric)
{
	struct view view = { profile, options, .children = options->children == CHOICE_YES };

	select_rows(&view, &profile->metrics.items[metric]);
	sort_rows(&view);
	return view.rows;
}

/* The index of the first row whose metric is not before @metric. */
static size_t first_row(const struct view *view, size_t metric)
{
	return count_while(i, view->rows.count, view->rows.items[i]->root->metric < metric);
}

static void add_columns(const struct view *view, struct table *table)
{
	const struct overhead_options *options = view->options;
	bool csv = view->style->format == FORMAT_CSV;
	bool sum = view->profile->options.sum;
	bool names_event = csv && keyset_find(view->profile->keys, "event") < 0;

	table_column(table, NULL, names_event ? "event" : NULL, ALIGN_LEFT);
	table_column(table, view->children ? "Children" : NULL, NULL, ALIGN_RIGHT);
	table_column(table, view->children ? "Self" : "Overhead", NULL, ALIGN_RIGHT);
	table_column(table, sum ? "Sum" : NULL, NULL, ALIGN_RIGHT);
	table_column(table, options->show_samples ? "Samples" : NULL, NULL, ALIGN_RIGHT);
	table_column(table, options->show_period ? "Period" : NULL, NULL, ALIGN_RIGHT);
	keyset_add_columns(view->profile->keys, table);
	if (style_is_for_people(view->style))
		return;
	table_column(table, NULL, view->sites ? "site" : NULL, ALIGN_LEFT);
	table_column(table, NULL, view->style->format == FORMAT_JSON ? "function" : NULL,
		     ALIGN_LEFT);
	table_column(table, NULL, "samples", ALIGN_RIGHT);
	table_column(table, NULL, "period", ALIGN_RIGHT);
	table_column(table, NULL, sum ? "sum" : NULL, ALIGN_RIGHT);
	table_column(table, NULL, csv ? "percent" : NULL, ALIGN_RIGHT);
	table_column(table, NULL, view->children ? "children" : NULL, ALIGN_RIGHT);
	table_column(table, NULL, view->children ? "children_samples" : NULL, ALIGN_RIGHT);
}

static bool has_chains(const struct view *view, const struct metric *metric)
{
	const enum format format = view->style->format;

	return metric->runs_with_stacks && view->chains.layout != CHAINS_NONE &&
	       (format == FORMAT_TEXT || format == FORMAT_JSON);
}

static void print_sum(const struct metric *metric, uint64_t sum, struct buf *out)
{
	if (metric->unit == UNIT_NANOSECONDS)
		text_duration(out, sum);
	else
		buf_decimal(out, sum);
}

static void add_sum(const struct metric *metric, uint64_t sum, struct table *table)
{
	AUTO_BUF struct buf text = { 0 };

	if (metric->summed)
		print_sum(metric, sum, &text);
	table_raw(table, buf_bytes(&text));
}

static void add_optional(struct table *table, const char *text)
{
	if (text)
		table_text(table, text);
	else
		table_skip(table);
}

static void add_cells(void *context, size_t index, struct table *table)
{
	const struct view *view = context;
	const struct row *row = view->rows.items[view->first_row + index];
	const struct keyset *keys = view->profile->keys;
	const struct metric *metric = &view->profile->metrics.items[row->root->metric];

	table_text(table, metric->source->name);
	table_percent(table, row->total.period, metric->total.period);
	table_percent(table, row->self.period, metric->total.period);
	add_sum(metric, shown_weight(view, row).period, table);
	table_number(table, row->self.samples);
	table_number(table, row->self.period);
	keyset_add_cells(keys, row->key, table);
	if (style_is_for_people(view->style))
		return;

	const int position = keyset_find(keys, "sym");
	const struct key_value *sym = position < 0 ? NULL : keyset_value(keys, row->key, position);

	add_optional(table, sym ? sym->site : NULL);
	add_optional(table, sym ? sym->function : NULL);
	table_number(table, row->self.samples);
	table_number(table, row->self.period);
	table_number(table, row->self.period);
	table_percent(table, row->self.period, metric->total.period);
	table_number(table, row->total.period);
	table_number(table, row->total.samples);
}

static uint64_t count_cuts(const struct metric *metric)
{
	return metric->total.samples - metric->cuts[CUT_NONE];
}

static void print_total(const struct metric *metric, const struct style *style, struct buf *out)
{
	AUTO_BUF struct buf sum = { 0 };

	if (!metric->summed) {
		style_remark(style, out, "Event count (approx.): %" PRIu64, metric->total.period);
		return;
	}
	print_sum(metric, metric->total.period, &sum);
	style_remark(style, out, "Sum of %s: %s", metric->summed, buf_string(&sum));
	if (metric->unsummed)
		style_remark(style, out,
			     "Not in the sum: %" PRIu64 " value%s below 0, or no whole number",
			     metric->unsummed, metric->unsummed == 1 ? " that is" : "s that are");
}

void overhead_print_remarks(const struct metric *metric, const struct style *style, struct buf *out)
{
	uint64_t samples = metric->total.samples;

	style_remark(style, out, "Samples: %" PRIu64 "  of event '%s'", samples,
		     metric->source->name);
	print_total(metric, style, out);
	if (count_cuts(metric))
		style_remark(style, out,
			     "Truncated stacks: %.2f%% of the samples (%" PRIu64 "), under %s",
			     percent_of(count_cuts(metric), samples), count_cuts(metric),
			     NAME_TRUNCATED);
	for (enum stack_cut cut = CUT_NONE + 1; cut <= CUT_REASONS; cut++)
		if (metric->cuts[cut])
			style_remark(style, out, "  %.2f%%: %s",
				     percent_of(metric->cuts[cut], samples),
				     stack_cut_explain(cut));
	style_remark(style, out, "%s", "");
}

static void open_json(const struct view *view, const struct metric *metric)
{
	struct buf *out = &view->output->buf;
	const char *comma = "";

	buf_puts(out, view->tables ? ",\n {\"name\": " : "\n {\"name\": ");
	style_escape(view->style, out, metric->source->name);
	buf_printf(out,
		   ", \"samples\": %" PRIu64 ", \"period\": %" PRIu64 ", \"truncated\": %" PRIu64
		   ", \"truncated_by\": {",
		   metric->total.samples, metric->total.period, count_cuts(metric));
	for (enum stack_cut cut = CUT_NONE + 1; cut <= CUT_REASONS; cut++) {
		if (!metric->cuts[cut])
			continue;
		buf_printf(out, "%s\"%s\": %" PRIu64, comma, stack_cut_name(cut),
			   metric->cuts[cut]);
		comma = ", ";
	}
	buf_putc(out, '}');
	if (metric->summed)
		buf_printf(out, ", \"sum\": %" PRIu64 ", \"unsummed\": %" PRIu64,
			   metric->total.period, metric->unsummed);
	buf_puts(out, ", \"rows\": ");
}

static void print_chains(void *context, size_t index)
{
	struct view *view = context;
	const struct row *row = view->rows.items[view->first_row + index];
	const struct row_chains *chains = chains_ahead_find(&view->ahead, row);

	if (!chains) {
		row_chains_build(&view->tree, row);
		chains = &view->tree;
	}
	if (view->style->format == FORMAT_JSON) {
		buf_puts(&view->output->buf, ", \"chains\": ");
		row_chains_json(chains, view->output);
	} else {
		row_chains_print(chains, view->output);
	}
}

static void print_metric(struct view *view, size_t index)
{
	const struct metric *metric = &view->profile->metrics.items[index];
	AUTO_TABLE struct table table = { .style = view->style, .continued = view->tables };
	enum format format = view->style->format;
	struct row_source rows = { .add_cells = add_cells, .context = view };

	view->first_row = first_row(view, index);
	rows.count = first_row(view, index + 1) - view->first_row;
	if (has_chains(view, metric))
		rows.print_more = print_chains;
	add_columns(view, &table);
	if (format == FORMAT_JSON)
		open_json(view, metric);
	overhead_print_remarks(metric, view->style, &view->output->buf);
	table_stream(&table, &rows, view->output);
	if (format == FORMAT_JSON)
		buf_putc(&view->output->buf, '}');
	view->tables++;
}

static bool is_shown(const struct view *view, const struct metric *metric,
		     const struct filter *filter)
{
	return has_table(view->profile, view->options, metric) &&
	       metric_is_selected(metric, filter);
}

static void choose_columns(struct view *view, const struct filter *filter)
{
	const struct overhead_options *options = view->options;
	bool stacks = false;

	vec_for_each(metric, &view->profile->metrics) {
		if (!is_shown(view, metric, filter))
			continue;
		stacks |= metric->runs_with_stacks > 0;
		view->sites |= source_is(metric->source, KIND_SITED);
	}
	view->sites &= keyset_find(view->profile->keys, "sym") >= 0;
	view->children = options->children ? options->children == CHOICE_YES : stacks;
	view->chains = options->chains;
	view->chains.callee_first =
		options->callee_first ? options->callee_first == CHOICE_YES : !view->children;
	row_chains_init(&view->tree, view->profile, &view->chains, view->children);
}

static void start_on_chains(struct view *view)
{
	vec_for_each(metric, &view->profile->metrics) {
		if (has_chains(view, metric)) {
			chains_ahead_start(&view->ahead, &view->tree, view->rows.items,
					   view->rows.count);
			return;
		}
	}
}

void overhead_print(const struct profile *profile, const struct overhead_options *options,
		    const struct filter *filter, const struct style *style, struct output *output)
{
	struct view view = { profile, options, style, .output = output };

	choose_columns(&view, filter);
	select_rows(&view, NULL);
	if (options->threaded)
		start_on_chains(&view);
	sort_rows(&view);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"events\": [");
	vec_for_each(index, &profile->metric_order)
		if (is_shown(&view, &profile->metrics.items[*index], filter))
			print_metric(&view, *index);
	if (style->format == FORMAT_JSON)
		buf_putc(&output->buf, ']');
	chains_ahead_deinit(&view.ahead);
	row_chains_deinit(&view.tree);
	vec_deinit(&view.rows);
}
