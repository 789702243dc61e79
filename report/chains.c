#include "report/chains.h"

#include "format/base/text.h"

#define GRAPH_MARGIN "            "
#define FLAT_MARGIN "                "
#define LEVEL_WIDTH 11

void row_chains_init(struct row_chains *chains, const struct profile *profile,
		     const struct chain_options *options, bool children)
{
	*chains = (struct row_chains){ .profile = profile, .options = options };
	chains->tree = (struct branch_tree){
		.calls = &profile->calls,
		.label_names = profile->spot_labels.items,
		.names = &profile->keys->texts,
	};
	chains->tree.options = (struct branch_options){
		.callee_first = options->callee_first,
		.children = children,
		.of_parent = options->layout == CHAINS_FRACTAL,
		.threshold = options->threshold,
		.limit = options->limit,
	};
}

void row_chains_deinit(struct row_chains *chains)
{
	branch_tree_deinit(&chains->tree);
}

static struct weight weight_of(const struct row_chains *chains, const struct row *row)
{
	return chains->tree.options.children ? row->total : row->self;
}

static uint64_t total_of(const struct row_chains *chains, const struct row *row)
{
	return chains->profile->metrics.items[row->root->metric].total.period;
}

bool row_chains_pass_threshold(const struct row_chains *chains, const struct row *row)
{
	return branch_tree_shows(&chains->tree, weight_of(chains, row).period,
				 total_of(chains, row));
}

void row_chains_build(struct row_chains *chains, const struct row *row)
{
	const struct row_link *links = chains->profile->links.items;
	bool children = chains->tree.options.children;

	if (!branch_tree_begin(&chains->tree, weight_of(chains, row), total_of(chains, row)))
		return;
	for (uint32_t node = row->first_node; node; node = links[node].next)
		if (!children || links[node].outermost)
			branch_tree_add(&chains->tree, node);
	branch_tree_finish(&chains->tree);
}

static void print_value(enum chain_value value, struct weight weight, uint64_t whole,
			struct buf *out)
{
	if (value == VALUE_PERCENT)
		percent_print(out, weight.period, whole, 0);
	else
		buf_decimal(out, value == VALUE_COUNT ? weight.samples : weight.period);
}

/* A branch whose children are being printed. */
struct fork {
	uint32_t branch, printed;
	size_t margin; /* how much of the graph's margin is theirs */
};

struct graph {
	const struct branch_tree *tree;
	enum chain_value value;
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
static bool is_straight(const struct branch_tree *tree, uint32_t index)
{
	const struct branch *branch = &tree->branches.items[index];

	return branch->children == 1 &&
	       tree->branches.items[branch->first_child].weight.samples == branch->weight.samples;
}

/* Ends the present line with @index, and puts the frames that always follow it underneath. */
static void print_run(struct graph *graph, uint32_t index)
{
	const struct branch_tree *tree = graph->tree;

	for (;; index = tree->branches.items[index].first_child) {
		text_plain(&graph->output->buf, branch_tree_name(tree, index));
		buf_putc(&graph->output->buf, '\n');
		if (!is_straight(tree, index))
			break;
		output_drain(graph->output);
		start_line(graph, "");
	}
	graph->leaves += !tree->branches.items[index].children;
	vec_push(&graph->forks, (struct fork){ index, 0, graph->margin.size });
}

static void print_next_child(struct graph *graph, struct fork *fork)
{
	const struct branch_tree *tree = graph->tree;
	const struct branch *parent = &tree->branches.items[fork->branch];
	uint32_t child = parent->first_child + fork->printed++;
	bool last = fork->printed == parent->children;

	graph->margin.size = fork->margin;
	start_line(graph, "|\n");
	start_line(graph, last ? " --" : "|--");
	print_value(graph->value, tree->branches.items[child].weight,
		    tree->options.of_parent ? parent->weight.period : tree->total,
		    &graph->output->buf);
	buf_puts(&graph->output->buf, "--");
	buf_putc(&graph->margin, last ? ' ' : '|');
	buf_repeat(&graph->margin, ' ', LEVEL_WIDTH - 1);
	print_run(graph, child);
}

static void print_graph(const struct row_chains *chains, struct output *output)
{
	const struct branch_tree *tree = &chains->tree;
	struct graph graph = { .tree = tree, .value = chains->options->value, .output = output };
	uint64_t limit = chains->options->limit ?: UINT64_MAX;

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
static void print_chain(const struct branch_tree *tree, uint32_t end, const char *separator,
			void (*escape)(struct buf *, struct bytes), struct buf *out)
{
	VEC(uint32_t) path = { 0 };

	for (; end; end = tree->branches.items[end].parent)
		vec_push(&path, end);
	while (path.count--) {
		escape(out, branch_tree_name(tree, path.items[path.count]));
		buf_puts(out, path.count ? separator : "");
	}
	vec_deinit(&path);
}

static void print_list(const struct row_chains *chains, struct output *output)
{
	const struct branch_tree *tree = &chains->tree;
	bool flat = chains->options->layout == CHAINS_FLAT;
	struct buf *out = &output->buf;

	vec_for_each(end, &tree->chains) {
		buf_puts(out, flat ? GRAPH_MARGIN : "");
		print_value(chains->options->value, tree->branches.items[*end].ending, tree->total,
			    out);
		buf_puts(out, flat ? "\n" FLAT_MARGIN : " ");
		print_chain(tree, *end, flat ? "\n" FLAT_MARGIN : ";",
			    flat ? text_plain : text_folded, out);
		buf_puts(out, flat ? "\n\n" : "\n");
		output_drain(output);
	}
}

void row_chains_print(const struct row_chains *chains, struct output *output)
{
	const struct branch_tree *tree = &chains->tree;

	if (!tree->branches.items[0].children)
		return;
	if (chains->options->layout == CHAINS_FLAT || chains->options->layout == CHAINS_FOLDED)
		print_list(chains, output);
	else
		print_graph(chains, output);
}

void row_chains_json(const struct row_chains *chains, struct output *output)
{
	struct buf *out = &output->buf;
	const struct branch_tree *tree = &chains->tree;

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
		output_drain(output);
	}
	buf_putc(out, ']');
}
