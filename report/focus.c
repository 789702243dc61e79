#include "report/focus.h"

#include "format/cli/message.h"
#include "report/notices.h"

/* One function that calls the focused one, or that it calls. */
struct call {
	struct weight weight;
	uint32_t open; /* how often the path to the present node holds this call */
};

struct calls {
	struct call *items; /* by the place of the other function */
	size_t count, capacity;
};

struct walk {
	const struct profile *profile;
	uint32_t place;
	struct calls callers, callees;
};

/* Only the outermost of the same calls on a path counts, since its weight includes the others'. */
static void pass_call(struct call *call, struct weight weight, bool entering)
{
	if (!entering)
		call->open--;
	else if (!call->open++)
		weight_add(&call->weight, weight);
}

/* A node is a call from its parent. */
static void pass_node(struct walk *walk, uint32_t node, bool entering)
{
	const struct profile *profile = walk->profile;
	uint32_t parent = profile->calls.nodes.items[node].parent;

	if (!profile_is_frame(profile, parent))
		return;

	uint32_t caller = profile_spot(profile, parent)->place;
	uint32_t callee = profile_spot(profile, node)->place;
	struct weight weight = call_tree_total(&profile->calls, node);

	if (callee == walk->place)
		pass_call(vec_slot(&walk->callers, caller), weight, entering);
	if (caller == walk->place)
		pass_call(vec_slot(&walk->callees, callee), weight, entering);
}

static void walk_subtree(struct walk *walk, uint32_t top)
{
	const struct call_node *nodes = walk->profile->calls.nodes.items;
	const struct call_links *links = walk->profile->calls.links.items;

	for (uint32_t at = top, next; at; at = next) {
		pass_node(walk, at, true);
		for (next = links[at].first_child; !next; at = nodes[at].parent) {
			pass_node(walk, at, false);
			if (at == top)
				return;
			next = links[at].next_sibling;
		}
	}
}

static const struct metric *metric_of(const struct focus *focus)
{
	return &focus->profile->metrics.items[focus->function->root->metric];
}

static void add_calls(struct focus *focus, enum relation relation, const struct calls *calls,
		      double percent_limit)
{
	for (uint32_t place = 0; place < calls->count; place++) {
		struct weight weight = calls->items[place].weight;

		if (weight.samples &&
		    percent_of(weight.period, metric_of(focus)->total.period) >= percent_limit)
			vec_push(&focus->rows, (struct focus_row){ relation, place, weight });
	}
}

static int compare_rows(const void *left, const void *right, void *keys)
{
	const struct focus_row *a = left, *b = right;

	if (a->relation != b->relation)
		return COMPARE(a->relation, b->relation);
	if (a->weight.period != b->weight.period)
		return COMPARE(b->weight.period, a->weight.period);
	return keyset_compare(keys, (struct row_key){ .place = a->place },
			      (struct row_key){ .place = b->place });
}

void focus_init(struct focus *focus, const struct profile *profile, const struct row *function,
		double percent_limit)
{
	struct walk walk = { .profile = profile, .place = function->key.place };

	*focus = (struct focus){ .profile = profile, .function = function };
	for (uint32_t node = function->first_node; node; node = profile->links.items[node].next)
		if (profile->links.items[node].outermost)
			walk_subtree(&walk, node);
	add_calls(focus, RELATION_CALLER, &walk.callers, percent_limit);
	add_calls(focus, RELATION_CALLEE, &walk.callees, percent_limit);
	vec_push(&focus->rows, (struct focus_row){ RELATION_TOTAL, walk.place, function->total });
	vec_push(&focus->rows, (struct focus_row){ RELATION_SELF, walk.place, function->self });
	qsort_r(focus->rows.items, focus->rows.count, sizeof(*focus->rows.items), compare_rows,
		profile->keys);
	vec_deinit(&walk.callers);
	vec_deinit(&walk.callees);
}

void focus_deinit(struct focus *focus)
{
	vec_deinit(&focus->rows);
}

const struct row *focus_find_row(const struct profile *profile, uint32_t metric, uint32_t place)
{
	vec_for_each(row, &profile->rows)
		if (row->key.place == place && row->root->metric == metric && row->total.samples)
			return row;
	return NULL;
}

/* Printing. */

void focus_add_columns(struct table *table)
{
	table_column(table, NULL, "event", ALIGN_LEFT);
	table_column(table, "Relation", "relation", ALIGN_LEFT);
	table_column(table, "Overhead", "percent", ALIGN_RIGHT);
	table_column(table, "Of total", "share", ALIGN_RIGHT);
	table_column(table, "Samples", "samples", ALIGN_RIGHT);
	table_column(table, NULL, "period", ALIGN_RIGHT);
	/* On a narrow screen, the name matters more than the module. */
	table_column(table, "Symbol", "sym", ALIGN_LEFT);
	table_column(table, "Shared Object", "dso", ALIGN_LEFT);
	table_column(table, NULL, "function", ALIGN_LEFT);
}

void focus_add_cells(const struct focus *focus, struct table *table)
{
	static const char *const relations[] = { "caller", "total", "self", "callee" };
	const struct keyset *keys = focus->profile->keys;
	const struct metric *metric = metric_of(focus);

	vec_for_each(row, &focus->rows) {
		const struct key_value *symbol = function_symbol(keys, row->place);

		table_text(table, metric->source->name);
		table_text(table, relations[row->relation]);
		table_percent(table, row->weight.period, metric->total.period);
		table_percent(table, row->weight.period, focus->function->total.period);
		table_number(table, row->weight.samples);
		table_number(table, row->weight.period);
		table_text(table, style_is_for_people(table->style) ? symbol->label : symbol->name);
		table_text(table, function_module(keys, row->place));
		if (symbol->function)
			table_text(table, symbol->function);
		else
			table_skip(table);
	}
}

void focus_print_remarks(const struct focus *focus, const struct style *style, struct buf *out)
{
	const struct metric *metric = metric_of(focus);

	overhead_print_remarks(metric, style, out);
	if (!metric->runs_with_stacks)
		message("'%s' has no stacks, so callers and callees are not known; kt-record -g records them",
			metric->source->name);
}

static void add_event(const struct job *job, const struct profile *profile,
		      const struct row *function, struct table *table)
{
	const struct style *style = &job->options->style;
	AUTO(focus_deinit) struct focus focus;

	focus_init(&focus, profile, function, job->options->overhead.percent_limit);
	focus_print_remarks(&focus, style, &job->output->buf);
	focus_add_cells(&focus, table);
}

/* People get a table for each event, and programs one for all. */
static void print_events(const struct job *job, const struct profile *profile, uint32_t place)
{
	const struct style *style = &job->options->style;
	AUTO_TABLE struct table table = { .style = style };

	focus_add_columns(&table);
	vec_for_each(metric, &profile->metric_order) {
		const struct row *function = focus_find_row(profile, *metric, place);

		if (!function)
			continue;
		add_event(job, profile, function, &table);
		if (!style_is_for_people(style))
			continue;
		table_print(&table, job->output);
		table_deinit(&table);
		focus_add_columns(&table);
	}
	if (style->format == FORMAT_JSON)
		buf_puts(&job->output->buf, ",\n \"focus\": ");
	if (!style_is_for_people(style))
		table_print(&table, job->output);
}

struct error *view_focus(const struct job *job)
{
	struct options *options = job->options;
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(profile_deinit) struct profile profile = { 0 };
	uint32_t place;

	function_profile_init(&profile, &options->keys, &options->reader.filter, options->sum);

	struct consumer consumers[] = { notices_consumer(&notices), profile_consumer(&profile) };

	TRY(consumers_scan(job->reader, options->threads, consumers, ARRAY_SIZE(consumers)));
	profile_finish(&profile, trace_reader_summary(job->reader));
	TRY(function_find(&profile, options->symbol, &place));
	notices_print(&notices, job_begin_output(job), &options->style, job->output);
	print_events(job, &profile, place);
	return NULL;
}
