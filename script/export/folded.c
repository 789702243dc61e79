/* --format folded: "command;caller;callee WEIGHT", one line for each distinct stack. */
#include "script/export/exports.h"
#include "script/export/nametree.h"

struct folded {
	const struct script_options *options;
	struct output *output;
	struct nametree tree;
};

static struct error *folded_add(void *sink, const struct event *event)
{
	struct folded *folded = sink;

	if (!event_is(event, filter_counted_traits(&folded->options->reading.filter)))
		return NULL;

	uint32_t node = nametree_add(&folded->tree, event);

	call_tree_add_weight(&folded->tree.calls, node,
			     (struct weight){ 1, event_tree_period(event) });
	return NULL;
}

static size_t count_events(const struct nametree *tree)
{
	size_t count = 0;

	for (size_t node = 1; node < tree->calls.nodes.count; node++)
		count += !tree->calls.nodes.items[node].parent;
	return count;
}

/* The format has no way to quote its separator. */
static void put_name(struct buf *line, const char *name)
{
	if (line->size)
		buf_putc(line, ';');

	const size_t start = line->size;

	buf_puts(line, name);
	for (char *at = buf_string(line) + start; (at = strchr(at, ';'));)
		*at = ':';
}

#define PREFETCH_STEP 32

/*
 * Nodes, their weights and their names lie all over memory. For three of the nodes after @next,
 * starts to fetch a further link of the chain that leads to those.
 */
PREFETCHES void prefetch_nodes(const struct nametree *tree, const uint32_t *next)
{
	const struct call_tree *calls = &tree->calls;
	const uint32_t near = next[PREFETCH_STEP], middle = next[2 * PREFETCH_STEP];
	const uint32_t far = next[3 * PREFETCH_STEP];

	__builtin_prefetch(&calls->nodes.items[far]);
	__builtin_prefetch(&tree->labels.keys.items[calls->nodes.items[middle].label - 1]);
	prefetch_range(nametree_text(tree, near), CACHE_LINE_SIZE / 2);
	if (MAX(far, middle) >= calls->weight_ids.count)
		return;
	__builtin_prefetch(&calls->weight_ids.items[far]);
	if (calls->weight_ids.items[middle])
		__builtin_prefetch(&calls->weights.items[calls->weight_ids.items[middle] - 1]);
}

/* A node of the present line, and where its name ends. */
struct line_part {
	uint32_t node;
	size_t end;
};

static struct error *folded_finish(void *sink, UNUSED const struct trace_summary *summary)
{
	struct folded *folded = sink;
	struct nametree *tree = &folded->tree;
	AUTO_FREE uint32_t *order = nametree_order(tree);
	VEC(struct line_part) path = { 0 };
	AUTO_BUF struct buf line = { 0 };
	struct buf *out = &folded->output->buf;
	/* Weights of different events must not look as if they could be added. */
	bool names_event = count_events(tree) > 1;

	for (const uint32_t *node = order; *node && output_drain(folded->output); node++) {
		if ((size_t)(node - order) + 3 * PREFETCH_STEP + 1 < tree->calls.nodes.count)
			prefetch_nodes(tree, node);

		uint32_t parent = tree->calls.nodes.items[*node].parent;
		const struct weight weight = call_tree_self(&tree->calls, *node);

		while (path.count && vec_last(&path).node != parent)
			path.count--;
		line.size = path.count ? vec_last(&path).end : 0;
		if (parent || names_event)
			put_name(&line, nametree_text(tree, *node));
		vec_push(&path, (struct line_part){ *node, line.size });
		if (!weight.samples)
			continue;
		buf_puts(out, buf_string(&line));
		buf_putc(out, ' ');
		buf_decimal(out, folded->options->by_samples ? weight.samples : weight.period);
		buf_putc(out, '\n');
	}
	vec_deinit(&path);
	return NULL;
}

static struct error *folded_create(const struct sink_setup *setup, void **sink)
{
	struct folded *folded = mem_new(struct folded);

	folded->options = setup->options;
	folded->output = setup->output;
	nametree_init(&folded->tree, setup->reader, false);
	*sink = folded;
	return NULL;
}

static void folded_destroy(void *sink)
{
	struct folded *folded = sink;

	nametree_deinit(&folded->tree);
	free(folded);
}

const struct sink_ops folded_sink = {
	.name = "folded",
	.flags = SINK_ATOMIC,
	.create = folded_create,
	.add = folded_add,
	.finish = folded_finish,
	.destroy = folded_destroy,
};
