/* --format flamegraph: one HTML file. page/data.js describes the data that is written into it. */
#include "format/base/json.h"
#include "script/export/caveats.h"
#include "script/export/exports.h"
#include "script/export/flamegraph/embedded.h"
#include "script/export/nametree.h"

struct sum {
	uint32_t node, thread;
	bool in_baseline;
	uint64_t count, period;
};

struct flamegraph {
	const struct script_options *options;
	struct output *output;
	struct nametree tree;
	struct intern threads;
	VEC(struct sum) sums;
	struct map sum_index[2]; /* by node and thread, for each side */
	struct buf text;

	uint64_t segment;
	VEC(uint32_t) task_threads; /* by the id of a task */
};

/* The baselines are the first inputs. */
static bool in_baseline(const struct flamegraph *graph, const struct run *run)
{
	return run->input < graph->options->baselines.count;
}

/* Only a name can be matched between two recordings. */
static uint32_t find_thread(struct flamegraph *graph, const struct event *event)
{
	if (graph->segment != event->segment) {
		graph->segment = event->segment;
		graph->task_threads.count = 0;
	}

	uint32_t *thread = vec_slot(&graph->task_threads, event->task->handle.id);
	struct buf *name = &graph->text;

	if (*thread)
		return *thread;
	name->size = 0;
	buf_puts(name, event->task->comm);
	if (!graph->tree.comparable)
		buf_printf(name, " %d/%d", event->task->pid, event->task->tid);
	if (!graph->tree.comparable && event->run->number > 1)
		buf_printf(name, " in run %u", event->run->number);
	return *thread = intern_add(&graph->threads, buf_bytes(name), NULL);
}

static struct error *flamegraph_add(void *sink, const struct event *event)
{
	struct flamegraph *graph = sink;

	if (!event_is(event, filter_counted_traits(&graph->options->reading.filter)))
		return NULL;

	struct sum key = {
		.node = nametree_add(&graph->tree, event),
		.thread = find_thread(graph, event),
		.in_baseline = in_baseline(graph, event->run),
	};
	struct map *index = &graph->sum_index[key.in_baseline];
	size_t number = map_get(index, map_key(key.node, key.thread));

	if (!number) {
		vec_push(&graph->sums, key);
		number = graph->sums.count;
		map_put(index, map_key(key.node, key.thread), number);
	}

	struct sum *sum = &graph->sums.items[number - 1];

	sum->count++;
	sum->period = add_saturating(sum->period,
				     graph->options->by_samples ? 1 : event_tree_period(event));
	return NULL;
}

/* Starts the next item of the array that is open. */
static struct buf *next_item(struct flamegraph *graph)
{
	struct buf *out = &graph->output->buf;

	if (out->data[out->size - 1] != '[') {
		output_drain(graph->output);
		buf_putc(out, ',');
	}
	return out;
}

/* A JSON string with no '<' in it, which could end the element around it. */
static void put_string(struct buf *out, const char *string)
{
	AUTO_BUF struct buf plain = { 0 };
	AUTO_BUF struct buf json = { 0 };

	text_plain(&plain, bytes_of_string(string));
	text_json(&json, buf_bytes(&plain));
	for (size_t i = 0; i < json.size; i++)
		if (json.data[i] == '<')
			buf_puts(out, "\\u003c");
		else
			buf_putc(out, json.data[i]);
}

static void put_interned(struct flamegraph *graph, const char *key, const struct intern *strings)
{
	buf_putc(json_key(&graph->output->buf, key), '[');
	for (uint32_t id = 1; id <= intern_count(strings); id++)
		put_string(next_item(graph), intern_text(strings, id));
	buf_putc(&graph->output->buf, ']');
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
	put_interned(graph, "timedEvents", &timed);
	caveats_list(summary, &caveats);
	buf_putc(json_key(out, "caveats"), '[');
	vec_for_each(caveat, &caveats)
		put_string(next_item(graph), *caveat);
	buf_putc(out, ']');
}

static void put_names(struct flamegraph *graph)
{
	struct buf *out = &graph->output->buf;

	buf_putc(json_key(out, "names"), '[');
	for (size_t label = 1; label < graph->tree.names.count; label++) {
		const struct name *name = &graph->tree.names.items[label];

		put_string(next_item(graph), name->text);
		buf_decimal(next_item(graph), name->kind);
		buf_decimal(next_item(graph), name->module);
	}
	buf_putc(out, ']');
}

static void put_tree(struct flamegraph *graph)
{
	const struct call_tree *calls = &graph->tree.calls;
	AUTO_FREE uint32_t *order = nametree_order(&graph->tree);
	AUTO_FREE uint32_t *places = mem_zalloc(calls->nodes.count, sizeof(*places));
	struct buf *out = &graph->output->buf;

	buf_putc(json_key(out, "nodes"), '[');
	for (uint32_t i = 0; order[i]; i++) {
		struct call_node node = calls->nodes.items[order[i]];

		places[order[i]] = i;
		buf_decimal(next_item(graph), node.parent ? i - places[node.parent] : 0);
		buf_decimal(next_item(graph), node.label - 1);
	}
	buf_puts(out, "],\"sums\":[");
	vec_for_each(sum, &graph->sums) {
		buf_decimal(next_item(graph), places[sum->node]);
		buf_decimal(next_item(graph), sum->thread - 1);
		buf_decimal(next_item(graph), sum->in_baseline);
		buf_decimal(next_item(graph), sum->count);
		buf_decimal(next_item(graph), sum->period);
	}
	buf_putc(out, ']');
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

	text_html(copy_until(out, &page, "@TITLE@"),
		  bytes_of_string(graph->options->title ?: title));
	buf_puts(copy_until(out, &page, "@CSS@"), flamegraph_css);
	copy_until(out, &page, "@DATA@");
	put_facts(graph, summary);
	put_interned(graph, "threads", &graph->threads);
	put_interned(graph, "modules", &graph->tree.modules);
	put_names(graph);
	put_tree(graph);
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
	nametree_init(&graph->tree, setup->options->baselines.count);
	*sink = graph;
	return NULL;
}

static void flamegraph_destroy(void *sink)
{
	struct flamegraph *graph = sink;

	nametree_deinit(&graph->tree);
	intern_deinit(&graph->threads);
	vec_deinit(&graph->sums);
	for (size_t side = 0; side < ARRAY_SIZE(graph->sum_index); side++)
		map_deinit(&graph->sum_index[side]);
	buf_deinit(&graph->text);
	vec_deinit(&graph->task_threads);
	free(graph);
}

const struct sink_ops flamegraph_sink = {
	.name = "flamegraph",
	.flags = SINK_BINARY | SINK_ATOMIC,
	.create = flamegraph_create,
	.add = flamegraph_add,
	.finish = flamegraph_finish,
	.destroy = flamegraph_destroy,
};
