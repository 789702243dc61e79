/*
 * A row's tree is never built whole. Each of its nodes in the profile starts a strand, which leads
 * through the forest one frame at a time. The strands of a branch are bundled by the label that
 * they are at, and only the bundles that pass the threshold are followed further. A strand that
 * leads towards callees stands for a whole subtree, however many stacks that holds.
 */
#include "report/calltree.h"

enum heading {
	TO_CALLERS,
	TO_CALLEES,
	TO_CALLEES_ONLY, /* leaving out the node's own samples */
	ALONG_ROUTE,	 /* from a root to one node */
};

struct strand {
	uint32_t at;   /* a node; along a route, an index into the routes */
	uint32_t next; /* in the same list; strand 0 is never used */
	enum heading heading;
	struct weight weight;
};

struct bundle {
	uint32_t label, strands;
	struct weight weight;
};

/* A branch whose children are still to be found, and the strands that lead to them. */
struct opening {
	uint32_t branch, strands;
};

void call_tree_deinit(struct call_tree *tree)
{
	vec_deinit(&tree->branches);
	vec_deinit(&tree->chains);
	vec_deinit(&tree->strands);
	vec_deinit(&tree->routes);
	vec_deinit(&tree->bundles);
	vec_deinit(&tree->label_bundles);
	vec_deinit(&tree->openings);
}

static void add_strand(struct call_tree *tree, uint32_t *list, uint32_t at, enum heading heading,
		       struct weight weight)
{
	if (!weight.samples)
		return;
	vec_push(&tree->strands, (struct strand){ at, *list, heading, weight });
	*list = tree->strands.count - 1;
}

/* A route is stored from its end, after a 0. Returns the index of its start. */
static uint32_t add_route(struct call_tree *tree, uint32_t node)
{
	vec_push(&tree->routes, 0);
	for (; profile_is_frame(tree->profile, node);
	     node = tree->profile->nodes.items[node].parent)
		vec_push(&tree->routes, node);
	return tree->routes.count - 1;
}

/* As in perf, a row's own samples show their callers even where the others show callees. */
static void start_strands(struct call_tree *tree, uint32_t *list, uint32_t index)
{
	const struct node *node = &tree->profile->nodes.items[index];

	if (tree->children && !node->outermost)
		return;
	if (tree->options->callee_first) {
		add_strand(tree, list, index, TO_CALLERS,
			   tree->children ? node->total : node->self);
		return;
	}
	if (node->self.samples)
		add_strand(tree, list, add_route(tree, index), ALONG_ROUTE, node->self);
	if (tree->children)
		add_strand(tree, list, index, TO_CALLEES_ONLY,
			   (struct weight){ node->total.samples - node->self.samples,
					    node->total.period - node->self.period });
}

/* Moves a strand past its frame and onto @list. Returns the weight that ends there. */
static struct weight advance(struct call_tree *tree, uint32_t id, uint32_t *list)
{
	const struct node *nodes = tree->profile->nodes.items;
	struct strand *strand = &tree->strands.items[id];
	uint32_t at = strand->at;

	if (strand->heading == TO_CALLERS) {
		strand->at = nodes[at].parent;
		if (!profile_is_frame(tree->profile, strand->at))
			return strand->weight;
	} else if (strand->heading == ALONG_ROUTE) {
		if (!tree->routes.items[--strand->at])
			return strand->weight;
	} else {
		bool own = strand->heading == TO_CALLEES;

		for (uint32_t child = nodes[at].first_child; child;
		     child = nodes[child].next_sibling)
			add_strand(tree, list, child, TO_CALLEES, nodes[child].total);
		return own ? nodes[at].self : (struct weight){ 0 };
	}
	strand->next = *list;
	*list = id;
	return (struct weight){ 0 };
}

static void bundle_strands(struct call_tree *tree, uint32_t list)
{
	tree->bundles.count = 0;
	for (uint32_t id = list, next; id; id = next) {
		struct strand *strand = &tree->strands.items[id];
		uint32_t node = strand->heading == ALONG_ROUTE ? tree->routes.items[strand->at] :
								 strand->at;
		uint32_t label = profile_spot(tree->profile, node)->label;
		uint32_t *number = vec_slot(&tree->label_bundles, label);

		if (!*number) {
			vec_push(&tree->bundles, (struct bundle){ .label = label });
			*number = tree->bundles.count;
		}

		struct bundle *bundle = &tree->bundles.items[*number - 1];

		weight_add(&bundle->weight, strand->weight);
		next = strand->next;
		strand->next = bundle->strands;
		bundle->strands = id;
	}
}

static int compare_bundles(const void *left, const void *right, void *keys)
{
	const struct bundle *a = left, *b = right;

	return COMPARE(b->weight.period, a->weight.period) ?:
		       strcmp(keyset_text(keys, a->label), keyset_text(keys, b->label));
}

/* Keeps the bundles that are a large enough part of @whole, the heaviest first. */
static void select_bundles(struct call_tree *tree, uint64_t whole)
{
	size_t kept = 0;

	vec_for_each(bundle, &tree->bundles) {
		tree->label_bundles.items[bundle->label] = 0;
		if (call_tree_shows(tree, bundle->weight.period, whole))
			tree->bundles.items[kept++] = *bundle;
	}
	tree->bundles.count = kept;
	if (kept > 1)
		qsort_r(tree->bundles.items, kept, sizeof(struct bundle), compare_bundles,
			tree->profile->keys);
}

static void open_branch(struct call_tree *tree, struct opening opening)
{
	struct branch *parent = &tree->branches.items[opening.branch];

	bundle_strands(tree, opening.strands);
	select_bundles(tree, tree->options->layout == CHAINS_FRACTAL ? parent->weight.period :
								       tree->total);
	parent->first_child = tree->branches.count;
	parent->children = tree->bundles.count;
	vec_for_each(bundle, &tree->bundles) {
		struct branch branch = { bundle->label, opening.branch, .weight = bundle->weight };
		uint32_t onward = 0;

		for (uint32_t id = bundle->strands, next; id; id = next) {
			next = tree->strands.items[id].next;
			weight_add(&branch.ending, advance(tree, id, &onward));
		}
		if (branch.ending.samples &&
		    call_tree_shows(tree, branch.ending.period, tree->total))
			vec_push(&tree->chains, tree->branches.count);
		if (onward)
			vec_push(&tree->openings, (struct opening){ tree->branches.count, onward });
		vec_push(&tree->branches, branch);
	}
}

static int compare_chains(const void *left, const void *right, void *context)
{
	const struct branch *branches = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(branches[b].ending.period, branches[a].ending.period) ?: COMPARE(a, b);
}

void call_tree_build(struct call_tree *tree, const struct row *row)
{
	const struct profile *profile = tree->profile;
	struct weight weight = tree->children ? row->total : row->self;
	uint32_t list = 0;

	tree->total = profile->metrics.items[row->root->metric].total.period;
	tree->branches.count = tree->chains.count = tree->strands.count = tree->routes.count = 0;
	vec_push(&tree->branches, (struct branch){ .weight = weight });
	if (!call_tree_shows(tree, weight.period, tree->total))
		return;

	vec_push(&tree->strands, (struct strand){ 0 });
	for (uint32_t node = row->first_node; node; node = profile->nodes.items[node].next_in_row)
		start_strands(tree, &list, node);
	open_branch(tree, (struct opening){ 0, list });
	while (tree->openings.count)
		open_branch(tree, tree->openings.items[--tree->openings.count]);

	if (tree->chains.count > 1)
		qsort_r(tree->chains.items, tree->chains.count, sizeof(uint32_t), compare_chains,
			tree->branches.items);
	if (tree->options->limit)
		tree->chains.count = MIN(tree->chains.count, tree->options->limit);
}
