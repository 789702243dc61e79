/* --format flamegraph: one HTML file. page/data.js describes the data that is written into it. */
#include "format/base/json.h"
#include "script/export/caveats.h"
#include "script/export/exports.h"
#include "script/export/flamegraph/data.h"
#include "script/export/flamegraph/embedded.h"
#include "script/export/flamegraph/spans.h"
#include "script/export/nametree.h"

struct sum {
	uint32_t node, thread;
	uint32_t number; /* from 0, in the order of first sight */
	bool in_baseline;
	uint64_t count, period;
};

struct flamegraph {
	const struct script_options *options;
	struct output *output;
	struct nametree tree;
	struct page_threads threads;
	VEC(struct sum) sums;
	struct id_table sum_ids; /* by node, thread and side */
	/* A differential page has neither, since the two sides share no threads and no time. */
	struct lanes lanes;
	struct page_spans spans;
};

/* The baselines are the first inputs. */
static bool in_baseline(const struct flamegraph *graph, const struct run *run)
{
	return run->input < graph->options->baselines.count;
}

static bool sums_match(const struct sum *a, const struct sum *b)
{
	return a->node == b->node && a->thread == b->thread && a->in_baseline == b->in_baseline;
}

static struct error *flamegraph_add(void *sink, const struct event *event)
{
	struct flamegraph *graph = sink;
	bool has_timeline = !graph->tree.comparable;

	if (has_timeline)
		lanes_add_states(&graph->lanes, event);
	if (!event_is(event, filter_counted_traits(&graph->options->reading.filter)))
		return NULL;

	struct sum key = {
		.node = nametree_add(&graph->tree, event),
		.thread = page_threads_of_event(&graph->threads, event),
		.number = graph->sums.count,
		.in_baseline = in_baseline(graph, event->run),
	};
	const uint32_t hash = hash_number(map_key(key.node, key.thread));
	uint32_t number = id_table_find(&graph->sum_ids, hash, id,
					sums_match(&graph->sums.items[id - 1], &key));

	if (!number) {
		vec_push(&graph->sums, key);
		number = graph->sums.count;
		id_table_add(&graph->sum_ids, hash, number);
	}

	struct sum *sum = &graph->sums.items[number - 1];
	uint64_t weight = graph->options->by_samples ? 1 : event_tree_period(event);

	sum->count++;
	sum->period = add_saturating(sum->period, weight);
	if (has_timeline)
		lanes_add_counted(&graph->lanes, event, sum->number, weight);
	return NULL;
}

static void put_facts(struct flamegraph *graph, const struct trace_summary *summary)
{
	AUTO(strings_deinit) struct strings caveats = { 0 };
	AUTO(intern_deinit) struct intern timed = { 0 };
	struct buf *out = &graph->output->buf;
	uint64_t runs[2] = { 0 };

	vec_for_each(run, &summary->runs) {
		runs[in_baseline(graph, *run)]++;
		vec_for_each(source, &(*run)->sources)
			if (source->flags & SOURCE_NANOSECONDS && !graph->options->by_samples)
				intern_string(&timed, source->name);
	}
	buf_puts(out,
		 graph->tree.comparable ? "{\"differential\":true" : "{\"differential\":false");
	json_unsigned(out, "runs", runs[false]);
	json_unsigned(out, "baselineRuns", runs[true]);
	data_put_interned(graph->output, "timedEvents", &timed);
	caveats_list(summary, &caveats);
	buf_putc(json_key(out, "caveats"), '[');
	vec_for_each(caveat, &caveats)
		data_put_string(data_next_item(graph->output), *caveat);
	buf_putc(out, ']');
}

static void put_names(struct flamegraph *graph)
{
	struct buf *out = &graph->output->buf;

	AUTO_BUF struct buf text = { 0 };

	buf_putc(json_key(out, "names"), '[');
	for (size_t label = 1; label < graph->tree.names.count; label++) {
		const struct name *name = &graph->tree.names.items[label];

		text.size = 0;
		nametree_print_name(&graph->tree, label, &text);
		data_put_string(data_next_item(graph->output), buf_string(&text));
		buf_decimal(data_next_item(graph->output), name->kind);
		buf_decimal(data_next_item(graph->output), name->module);
	}
	buf_putc(out, ']');
}

#define PREFETCH_ROWS 64

/* The nodes in the order of the page, and each node's place in that. */
struct tree_order {
	const struct call_tree *calls;
	uint32_t *nodes, *places;
};

static int64_t node_value(const void *context, size_t row, unsigned column)
{
	const struct tree_order *order = context;
	const struct call_node *node = &order->calls->nodes.items[order->nodes[row]];
	const uint32_t coming = order->nodes[MIN(row + PREFETCH_ROWS, order->calls->nodes.count)];

	__builtin_prefetch(&order->calls->nodes.items[coming]);
	__builtin_prefetch(&order->places[coming]);
	if (column)
		return node->label - 1;
	return node->parent ? (int64_t)row - order->places[node->parent] : 0;
}

static int64_t sum_value(const void *context, size_t row, unsigned column)
{
	const struct sum *sum = (const struct sum *)context + row;
	const int64_t values[] = { sum->node, sum->thread, sum->in_baseline, data_sum(sum->count),
				   data_sum(sum->period) };

	return values[column];
}

static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->number, b->number);
}

/* Sorts the sums, whose nodes become places. It frees the names, so it follows put_names(). */
static void put_tree(struct flamegraph *graph)
{
	const struct call_tree *calls = &graph->tree.calls;
	AUTO_FREE uint32_t *nodes = nametree_order(&graph->tree);

	intern_deinit(&graph->tree.labels);

	AUTO_FREE uint32_t *places = mem_zalloc(calls->nodes.count, sizeof(*places));
	struct tree_order order = { calls, nodes, places };

	for (uint32_t i = 0; nodes[i]; i++)
		places[nodes[i]] = i;
	vec_for_each(sum, &graph->sums)
		sum->node = places[sum->node];
	vec_sort(&graph->sums, compare_sums);
	data_put_table(graph->output, &(struct packed_table){ .key = "nodes",
							      .rows = calls->nodes.count - 1,
							      .columns = 2,
							      .value = node_value,
							      .context = &order });
	data_put_table(graph->output, &(struct packed_table){ .key = "sums",
							      .rows = graph->sums.count,
							      .columns = 5,
							      .differenced = 1,
							      .value = sum_value,
							      .context = graph->sums.items });
}

/* After put_tree(). */
static void put_timeline(struct flamegraph *graph)
{
	AUTO_FREE uint32_t *rows = mem_zalloc(graph->sums.count + 1, sizeof(*rows));

	for (uint32_t row = 0; row < graph->sums.count; row++)
		rows[graph->sums.items[row].number] = row;
	lanes_put(&graph->lanes, rows, graph->output);
	page_spans_put(&graph->spans, graph->output);
	buf_putc(&graph->output->buf, '}');
}

/* Copies the page from *@page up to @mark, and steps over that. */
static struct buf *copy_until(struct buf *out, const char **page, const char *mark)
{
	const char *found = strstr(*page, mark);

	buf_put(out, *page, found - *page);
	*page = found + strlen(mark);
	return out;
}

static struct error *flamegraph_finish(void *sink, const struct trace_summary *summary)
{
	struct flamegraph *graph = sink;
	struct buf *out = &graph->output->buf;
	const char *page = flamegraph_html;
	const char *title = graph->tree.comparable ? "Differential flame graph" : "Flame graph";

	if (!graph->tree.comparable)
		TRY(page_spans_find(&graph->spans, summary));
	text_html(copy_until(out, &page, "@TITLE@"),
		  bytes_of_string(graph->options->title ?: title));
	buf_puts(copy_until(out, &page, "@CSS@"), flamegraph_css);
	copy_until(out, &page, "@DATA@");
	put_facts(graph, summary);
	data_put_interned(graph->output, "modules", &graph->tree.modules.names);
	put_names(graph);
	id_table_deinit(&graph->sum_ids);
	put_tree(graph);
	if (graph->lanes.buckets.cells.count)
		put_timeline(graph);
	page_threads_put(&graph->threads, graph->output);
	buf_putc(out, '}');
	flamegraph_put_modules(copy_until(out, &page, "@MODULES@"));
	buf_puts(out, page);
	return NULL;
}

static struct error *flamegraph_create(const struct sink_setup *setup, void **sink)
{
	struct flamegraph *graph = mem_new(struct flamegraph);

	graph->options = setup->options;
	graph->output = setup->output;
	nametree_init(&graph->tree, setup->reader, setup->options->baselines.count);
	graph->tree.tells_namesakes = !graph->tree.comparable;
	/* The page opens on the first, which under --full should be the samples. */
	graph->tree.samples_first = true;
	graph->threads.by_name = graph->tree.comparable;
	graph->lanes = (struct lanes){ .options = setup->options, .threads = &graph->threads };
	graph->spans.lanes = &graph->lanes;
	*sink = graph;
	return NULL;
}

static void flamegraph_destroy(void *sink)
{
	struct flamegraph *graph = sink;

	nametree_deinit(&graph->tree);
	page_threads_deinit(&graph->threads);
	vec_deinit(&graph->sums);
	id_table_deinit(&graph->sum_ids);
	page_spans_deinit(&graph->spans);
	lanes_deinit(&graph->lanes);
	free(graph);
}

const struct sink_ops flamegraph_sink = {
	.name = "flamegraph",
	.flags = SINK_BINARY | SINK_ATOMIC | SINK_TIMELINE,
	.create = flamegraph_create,
	.add = flamegraph_add,
	.finish = flamegraph_finish,
	.destroy = flamegraph_destroy,
};
