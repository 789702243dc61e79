#include "report/tui/functions.h"

#include "report/focus.h"

static struct error *gather(struct browser *browser)
{
	struct level *level = browser_level(browser);

	return scope_gather(&level->scope, GATHER_FUNCTIONS, &level->functions, &browser->status);
}

static const struct profile *profile_of(const struct browser *browser)
{
	return &browser_level(browser)->functions->profile;
}

const struct metric *functions_event(const struct browser *browser)
{
	const struct profile *profile = profile_of(browser);

	if (!browser->event || browser->event > profile->metric_order.count)
		return NULL;
	return &profile->metrics.items[profile->metric_order.items[browser->event - 1]];
}

/* A syscall has a frame only if its stack was recorded. */
static bool has_functions(const struct metric *metric)
{
	return metric->total.samples &&
	       (metric->runs_with_stacks || !source_is(metric->source, KIND_CALL));
}

/* The position, from 1, of the next event that has the function at @place, or any if that is 0. */
static uint32_t find_event(const struct profile *profile, uint32_t from, int step, uint32_t place)
{
	size_t count = profile->metric_order.count;

	for (size_t tried = 0, at = from + count - 1; tried < count; tried++) {
		at = (at + count + step) % count;

		uint32_t metric = profile->metric_order.items[at];

		if (has_functions(&profile->metrics.items[metric]) &&
		    (!place || focus_find_row(profile, metric, place)))
			return at + 1;
	}
	return 0;
}

/* The event to start with, as find_event() gives it. */
static uint32_t find_first_event(const struct profile *profile, uint32_t place)
{
	const struct metric *best = profile_main_metric(profile);
	uint32_t from = 0;

	while (best && &profile->metrics.items[profile->metric_order.items[from]] != best)
		from++;
	return find_event(profile, from, 1, place);
}

static void set_event(struct browser *browser, uint32_t event)
{
	browser->event = event;
	if (event)
		browser->event_name = browser_keep(browser, functions_event(browser)->source->name);
}

bool functions_switch_event(struct browser *browser, int step)
{
	struct error *error = gather(browser);
	uint32_t event = error ? 0 : find_event(profile_of(browser), browser->event, step, 0);

	error_free(error);
	if (!event || event == browser->event)
		return false;
	set_event(browser, event);
	browser->generation++;
	return true;
}

static struct error *begin_page(struct browser *browser, struct page_writer *writer)
{
	TRY(gather(browser));
	pass_print_notices(browser_level(browser)->functions, &writer->style, &writer->output);
	return NULL;
}

/* All functions. */

/* A table by self weight leaves out the functions that only call others. Here they come last. */
static struct ranked_rows rank(const struct browser *browser, uint32_t metric)
{
	struct overhead_options options = { .children = CHOICE_NO,
					    .chains.layout = CHAINS_GRAPH,
					    .percent_limit = browser->percent_limit };
	struct ranked_rows rows = { 0 };

	if (!browser->by_total)
		rows = overhead_rank(profile_of(browser), &options, metric);
	if (!browser->by_total && browser->percent_limit > 0)
		return rows;
	options.children = CHOICE_YES;

	struct ranked_rows by_total = overhead_rank(profile_of(browser), &options, metric);

	vec_for_each(row, &by_total)
		if (browser->by_total || !(*row)->self.samples)
			vec_push(&rows, *row);
	vec_deinit(&by_total);
	return rows;
}

static void tabulate(const struct profile *profile, const struct ranked_rows *rows, uint64_t whole,
		     struct table *table)
{
	table_column(table, "Total", NULL, ALIGN_RIGHT);
	table_column(table, "Self", NULL, ALIGN_RIGHT);
	keyset_add_columns(profile->keys, table);
	vec_for_each(row, rows) {
		table_percent(table, (*row)->total.period, whole);
		table_percent(table, (*row)->self.period, whole);
		keyset_add_cells(profile->keys, (*row)->key, table);
	}
}

/* @scale multiplies the threshold of -g. */
static void print_chains(const struct browser *browser, const struct row *row, double scale,
			 struct output *output)
{
	struct chain_options layout = browser->options->overhead.chains;
	AUTO(row_chains_deinit) struct row_chains chains;

	layout.callee_first = !browser->by_total;
	layout.threshold *= scale;
	row_chains_init(&chains, profile_of(browser), &layout, browser->by_total);
	row_chains_build(&chains, row);
	row_chains_print(&chains, output);
}

static void add_rows(const struct browser *browser, struct screen *screen,
		     const struct metric *metric, struct page_writer *writer)
{
	const struct profile *profile = profile_of(browser);
	struct ranked_rows rows = rank(browser, metric - profile->metrics.items);
	AUTO_TABLE struct table table = { .style = &writer->style };

	tabulate(profile, &rows, metric->total.period, &table);
	page_add_heading(writer->page, &table);
	for (size_t i = 0; i < rows.count; i++) {
		const struct row *row = rows.items[i];
		struct weight weight = browser->by_total ? row->total : row->self;
		double share = percent_of(weight.period, metric->total.period);
		bool toggled = *vec_slot(&screen->toggled, row->key.place);
		size_t first = writer->page->lines.count;

		page_add_row(writer->page, &table, i);
		vec_last(&writer->page->lines).share = share;
		/* The chains of all rows can be as many lines as the square of a stack's depth. */
		vec_last(&writer->page->lines).lacks_text = screen->all_expanded && !toggled;
		if (toggled && !screen->all_expanded) {
			/* The threshold must not hide the chains of a row that was asked for. */
			print_chains(browser, row, share / 100, &writer->output);
			page_writer_flush(writer);
		}
		while (first < writer->page->lines.count)
			writer->page->lines.items[first++].place = row->key.place;
	}
	vec_deinit(&rows);
}

void functions_unfold_in_view(struct browser *browser, size_t height)
{
	struct page *page = &browser_screen(browser)->page;

	for (const struct line *line; (line = page_find_lacking(page, height));) {
		/* A narrower level may have weighed the profile anew since the page was filled. */
		error_free(gather(browser));

		const struct profile *profile = profile_of(browser);
		const struct row *row = focus_find_row(
			profile, functions_event(browser) - profile->metrics.items, line->place);
		struct output output = output_to(OUTPUT_MEMORY, "the screen");

		if (row)
			print_chains(browser, row, 1, &output);
		page_supply_text(page, line, buf_string(&output.buf));
		buf_deinit(&output.buf);
		page_settle(page, height);
	}
}

static struct error *explain_emptiness(const struct browser *browser)
{
	const struct level *level = browser_level(browser);
	AUTO_BUF struct buf times = { 0 };

	if (level->scope.narrowing.time) {
		buf_puts(&times, "; ");
		trace_summary_describe_times(&times,
					     trace_reader_summary(level->functions->reader));
	}
	return error_new(
		"this part of the trace has no '%s'%s\nEsc widens, and Tab goes to the next event",
		browser->event_name, buf_string(&times));
}

struct error *functions_fill_list(struct browser *browser, struct screen *screen,
				  struct page_writer *writer)
{
	TRY(begin_page(browser, writer));
	if (!browser->event)
		set_event(browser, find_first_event(profile_of(browser), 0));

	const struct metric *metric = functions_event(browser);

	if (!metric)
		return error_new("there are no samples, nor other events with functions");
	if (!metric->total.samples)
		return explain_emptiness(browser);
	overhead_print_remarks(metric, &writer->style, &writer->output.buf);
	add_rows(browser, screen, metric, writer);
	return NULL;
}

/* One function. */

struct error *functions_fill_focus(struct browser *browser, struct screen *screen,
				   struct page_writer *writer)
{
	uint32_t place;

	TRY(begin_page(browser, writer));

	const struct profile *profile = profile_of(browser);

	TRY(function_find(profile, screen->argument, &place));
	if (!browser->event)
		set_event(browser, find_first_event(profile, place));

	const struct metric *metric = functions_event(browser);
	const struct row *function =
		metric ? focus_find_row(profile, metric - profile->metrics.items, place) : NULL;

	if (!function)
		return error_new("this event does not have the function; Tab goes to the next");

	AUTO(focus_deinit) struct focus focus;
	AUTO_TABLE struct table table = { .style = &writer->style };

	focus_init(&focus, profile, function, browser->percent_limit);
	focus_print_remarks(&focus, &writer->style, &writer->output.buf);
	focus_add_columns(&table);
	focus_add_cells(&focus, &table);
	page_add_heading(writer->page, &table);
	for (size_t i = 0; i < focus.rows.count; i++) {
		page_add_row(writer->page, &table, i);
		vec_last(&writer->page->lines).place = focus.rows.items[i].place;
	}
	return NULL;
}
