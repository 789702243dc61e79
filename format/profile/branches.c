/*
 * The tree is never built whole. Each node that is added starts a walk, which leads through the
 * call tree one frame at a time. The walks of a branch are grouped by the name that they are at,
 * and only the groups that pass the threshold are followed further. A walk towards callees stands
 * for a whole subtree, however many stacks that holds.
 */
#include "format/profile/branches.h"

enum direction {
	TO_CALLERS,
	TO_CALLEES,
	TO_CALLEES_ONLY, /* leaving out the node's own samples */
	ALONG_PATH,	 /* from the outermost frame to one node */
};

struct branch_walk {
	uint32_t at;   /* a node; along a path, an index into the paths */
	uint32_t next; /* in the same list; walk 0 is never used */
	enum direction direction;
	struct weight weight;
};

struct walk_group {
	uint32_t name, walks;
	struct weight weight;
};

/* A branch whose children are still to be found, and the walks that lead to them. */
struct pending_branch {
	uint32_t branch, walks;
};

void branch_tree_deinit(struct branch_tree *tree)
{
	vec_deinit(&tree->branches);
	vec_deinit(&tree->chains);
	vec_deinit(&tree->walks);
	vec_deinit(&tree->paths);
	vec_deinit(&tree->groups);
	vec_deinit(&tree->name_groups);
	vec_deinit(&tree->pending);
}

static bool is_frame(const struct branch_tree *tree, uint32_t node)
{
	return tree->calls->nodes.items[node].parent;
}

bool branch_tree_shows(const struct branch_tree *tree, uint64_t period, uint64_t whole)
{
	return percent_of(period, whole) >= tree->options.threshold;
}

static void add_walk(struct branch_tree *tree, uint32_t *list, uint32_t at,
		     enum direction direction, struct weight weight)
{
	if (!weight.samples)
		return;
	vec_push(&tree->walks, (struct branch_walk){ at, *list, direction, weight });
	*list = tree->walks.count - 1;
}

/* A path is stored from its end, after a 0. Returns the index of its start. */
static uint32_t add_path(struct branch_tree *tree, uint32_t node)
{
	vec_push(&tree->paths, 0);
	for (; is_frame(tree, node); node = tree->calls->nodes.items[node].parent)
		vec_push(&tree->paths, node);
	return tree->paths.count - 1;
}

/* As in perf, a node's own samples show their callers even where the others show callees. */
void branch_tree_add(struct branch_tree *tree, uint32_t node)
{
	struct weight self = call_tree_self(tree->calls, node);
	struct weight total = tree->options.children ? call_tree_total(tree->calls, node) : self;
	uint32_t *list = &tree->first_walk;

	if (tree->options.callee_first) {
		add_walk(tree, list, node, TO_CALLERS, total);
		return;
	}
	if (self.samples)
		add_walk(tree, list, add_path(tree, node), ALONG_PATH, self);
	add_walk(tree, list, node, TO_CALLEES_ONLY,
		 (struct weight){ total.samples - self.samples, total.period - self.period });
}

/* Moves a walk past its frame and onto @list. Returns the weight that ends there. */
static struct weight advance(struct branch_tree *tree, uint32_t id, uint32_t *list)
{
	const struct call_node *nodes = tree->calls->nodes.items;
	struct branch_walk *walk = &tree->walks.items[id];
	uint32_t at = walk->at;

	if (walk->direction == TO_CALLERS) {
		walk->at = nodes[at].parent;
		if (!is_frame(tree, walk->at))
			return walk->weight;
	} else if (walk->direction == ALONG_PATH) {
		if (!tree->paths.items[--walk->at])
			return walk->weight;
	} else {
		const struct call_links *links = tree->calls->links.items;
		bool own = walk->direction == TO_CALLEES;

		for (uint32_t child = links[at].first_child; child;
		     child = links[child].next_sibling)
			add_walk(tree, list, child, TO_CALLEES,
				 call_tree_total(tree->calls, child));
		return own ? call_tree_self(tree->calls, at) : (struct weight){ 0 };
	}
	walk->next = *list;
	*list = id;
	return (struct weight){ 0 };
}

static void group_walks(struct branch_tree *tree, uint32_t list)
{
	tree->groups.count = 0;
	for (uint32_t id = list, next; id; id = next) {
		struct branch_walk *walk = &tree->walks.items[id];
		uint32_t node =
			walk->direction == ALONG_PATH ? tree->paths.items[walk->at] : walk->at;
		uint32_t name = tree->label_names[tree->calls->nodes.items[node].label];
		uint32_t *number = vec_slot(&tree->name_groups, name);

		if (!*number) {
			vec_push(&tree->groups, (struct walk_group){ .name = name });
			*number = tree->groups.count;
		}

		struct walk_group *group = &tree->groups.items[*number - 1];

		weight_add(&group->weight, walk->weight);
		next = walk->next;
		walk->next = group->walks;
		group->walks = id;
	}
}

static int compare_groups(const void *left, const void *right, void *names)
{
	const struct walk_group *a = left, *b = right;

	if (a->weight.period != b->weight.period)
		return COMPARE(b->weight.period, a->weight.period);
	return strcmp(intern_text(names, a->name), intern_text(names, b->name));
}

/* Keeps the groups that are a large enough part of @whole, the heaviest first. */
static void select_groups(struct branch_tree *tree, uint64_t whole)
{
	size_t kept = 0;

	vec_for_each(group, &tree->groups) {
		tree->name_groups.items[group->name] = 0;
		if (branch_tree_shows(tree, group->weight.period, whole))
			tree->groups.items[kept++] = *group;
	}
	tree->groups.count = kept;
	if (kept > 1)
		qsort_r(tree->groups.items, kept, sizeof(struct walk_group), compare_groups,
			(void *)tree->names);
}

static void open_branch(struct branch_tree *tree, struct pending_branch pending)
{
	struct branch *parent = &tree->branches.items[pending.branch];

	group_walks(tree, pending.walks);
	select_groups(tree, tree->options.of_parent ? parent->weight.period : tree->total);
	parent->first_child = tree->branches.count;
	parent->children = tree->groups.count;
	vec_for_each(group, &tree->groups) {
		struct branch branch = { group->name, pending.branch, .weight = group->weight };
		uint32_t onward = 0;

		for (uint32_t id = group->walks, next; id; id = next) {
			next = tree->walks.items[id].next;
			weight_add(&branch.ending, advance(tree, id, &onward));
		}
		if (branch.ending.samples &&
		    branch_tree_shows(tree, branch.ending.period, tree->total))
			vec_push(&tree->chains, tree->branches.count);
		if (onward)
			vec_push(&tree->pending,
				 (struct pending_branch){ tree->branches.count, onward });
		vec_push(&tree->branches, branch);
	}
}

static int compare_chains(const void *left, const void *right, void *context)
{
	const struct branch *branches = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(branches[b].ending.period, branches[a].ending.period) ?: COMPARE(a, b);
}

bool branch_tree_begin(struct branch_tree *tree, struct weight weight, uint64_t total)
{
	tree->total = total;
	tree->branches.count = tree->chains.count = tree->walks.count = tree->paths.count = 0;
	tree->first_walk = 0;
	vec_push(&tree->branches, (struct branch){ .weight = weight });
	vec_push(&tree->walks, (struct branch_walk){ 0 });
	return branch_tree_shows(tree, weight.period, total);
}

void branch_tree_finish(struct branch_tree *tree)
{
	open_branch(tree, (struct pending_branch){ 0, tree->first_walk });
	while (tree->pending.count)
		open_branch(tree, tree->pending.items[--tree->pending.count]);

	if (tree->chains.count > 1)
		qsort_r(tree->chains.items, tree->chains.count, sizeof(uint32_t), compare_chains,
			tree->branches.items);
	if (tree->options.limit)
		tree->chains.count = MIN(tree->chains.count, tree->options.limit);
}

struct branch_tree branch_tree_take(struct branch_tree *tree)
{
	const struct branch_tree taken = { .names = tree->names,
					   .options = tree->options,
					   .total = tree->total,
					   .branches = tree->branches,
					   .chains = tree->chains };

	tree->branches = (typeof(tree->branches)){ 0 };
	tree->chains = (typeof(tree->chains)){ 0 };
	return taken;
}
