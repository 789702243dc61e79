/* Prints a row's call tree in each of the layouts of -g. */
#include "format/base/text.h"
#include "report/calltree.h"

#define GRAPH_MARGIN "            "
#define FLAT_MARGIN "                "
#define LEVEL_WIDTH 11

static struct bytes label_of(const struct call_tree *tree, uint32_t branch)
{
	return intern_key(&tree->profile->keys->texts, tree->branches.items[branch].label);
}

static void print_value(const struct call_tree *tree, struct weight weight, uint64_t whole,
			struct buf *out)
{
	if (tree->options->value == VALUE_PERCENT)
		percent_print(out, weight.period, whole, 0);
	else
		buf_decimal(out,
			    tree->options->value == VALUE_COUNT ? weight.samples : weight.period);
}

/* A branch whose children are being printed. */
struct fork {
	uint32_t branch, printed;
	size_t margin; /* how much of the graph's margin is theirs */
};

struct graph {
	const struct call_tree *tree;
	struct output *output;
	struct buf margin;
	VEC(struct fork) forks;
	uint64_t leaves;
};

static void start_line(struct graph *graph, const char *text)
{
	buf_put(&graph->output->buf, graph->margin.data, graph->margin.size);
	buf_puts(&graph->output->buf, text);
}

/* Whether all that passes through @branch goes on to one child. */
static bool is_straight(const struct call_tree *tree, uint32_t index)
{
	const struct branch *branch = &tree->branches.items[index];

	return branch->children == 1 &&
	       tree->branches.items[branch->first_child].weight.samples == branch->weight.samples;
}

/* Ends the present line with @index, and puts the frames that always follow it underneath. */
static void print_run(struct graph *graph, uint32_t index)
{
	const struct call_tree *tree = graph->tree;

	for (;; index = tree->branches.items[index].first_child) {
		text_plain(&graph->output->buf, label_of(tree, index));
		buf_putc(&graph->output->buf, '\n');
		if (!is_straight(tree, index))
			break;
		start_line(graph, "");
	}
	graph->leaves += !tree->branches.items[index].children;
	vec_push(&graph->forks, (struct fork){ index, 0, graph->margin.size });
}

static void print_next_child(struct graph *graph, struct fork *fork)
{
	const struct call_tree *tree = graph->tree;
	const struct branch *parent = &tree->branches.items[fork->branch];
	uint32_t child = parent->first_child + fork->printed++;
	bool last = fork->printed == parent->children;

	graph->margin.size = fork->margin;
	start_line(graph, "|\n");
	start_line(graph, last ? " --" : "|--");
	print_value(tree, tree->branches.items[child].weight,
		    tree->options->layout == CHAINS_FRACTAL ? parent->weight.period : tree->total,
		    &graph->output->buf);
	buf_puts(&graph->output->buf, "--");
	buf_putc(&graph->margin, last ? ' ' : '|');
	buf_repeat(&graph->margin, ' ', LEVEL_WIDTH - 1);
	print_run(graph, child);
}

static void print_graph(const struct call_tree *tree, struct output *output)
{
	struct graph graph = { .tree = tree, .output = output };
	uint64_t limit = tree->options->limit ?: UINT64_MAX;

	buf_puts(&graph.margin, GRAPH_MARGIN);
	if (is_straight(tree, 0)) {
		start_line(&graph, "|\n");
		start_line(&graph, "---");
		buf_puts(&graph.margin, "   ");
		print_run(&graph, tree->branches.items[0].first_child);
	} else {
		vec_push(&graph.forks, (struct fork){ .margin = graph.margin.size });
	}
	while (graph.forks.count && graph.leaves < limit && output_drain(output)) {
		struct fork *fork = &vec_last(&graph.forks);

		if (fork->printed < tree->branches.items[fork->branch].children)
			print_next_child(&graph, fork);
		else
			graph.forks.count--;
	}
	buf_putc(&output->buf, '\n');
	buf_deinit(&graph.margin);
	vec_deinit(&graph.forks);
}

/* A name must not look like two frames. */
static void text_folded(struct buf *out, struct bytes text)
{
	size_t start = out->size;

	text_plain(out, text);
	for (size_t i = start; i < out->size; i++)
		if (out->data[i] == ';')
			out->data[i] = ':';
}

/* The frames from the top of the tree down to @end. */
static void print_chain(const struct call_tree *tree, uint32_t end, const char *separator,
			void (*escape)(struct buf *, struct bytes), struct buf *out)
{
	VEC(uint32_t) path = { 0 };

	for (; end; end = tree->branches.items[end].parent)
		vec_push(&path, end);
	while (path.count--) {
		escape(out, label_of(tree, path.items[path.count]));
		buf_puts(out, path.count ? separator : "");
	}
	vec_deinit(&path);
}

static void print_list(const struct call_tree *tree, struct output *output)
{
	bool flat = tree->options->layout == CHAINS_FLAT;
	struct buf *out = &output->buf;

	vec_for_each(end, &tree->chains) {
		buf_puts(out, flat ? GRAPH_MARGIN : "");
		print_value(tree, tree->branches.items[*end].ending, tree->total, out);
		buf_puts(out, flat ? "\n" FLAT_MARGIN : " ");
		print_chain(tree, *end, flat ? "\n" FLAT_MARGIN : ";",
			    flat ? text_plain : text_folded, out);
		buf_puts(out, flat ? "\n\n" : "\n");
		output_drain(output);
	}
}

void call_tree_print(const struct call_tree *tree, struct output *output)
{
	if (!tree->branches.items[0].children)
		return;
	if (tree->options->layout == CHAINS_FLAT || tree->options->layout == CHAINS_FOLDED)
		print_list(tree, output);
	else
		print_graph(tree, output);
}

void call_tree_json(const struct call_tree *tree, struct buf *out)
{
	buf_putc(out, '[');
	vec_for_each(end, &tree->chains) {
		struct weight weight = tree->branches.items[*end].ending;

		buf_puts(out, end == tree->chains.items ? "{\"frames\": [" : ", {\"frames\": [");
		print_chain(tree, *end, ", ", text_json, out);
		buf_puts(out, "], \"samples\": ");
		buf_decimal(out, weight.samples);
		buf_puts(out, ", \"period\": ");
		buf_decimal(out, weight.period);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}
