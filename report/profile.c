#include "report/profile.h"

void profile_deinit(struct profile *profile)
{
	vec_deinit(&profile->metrics);
	vec_deinit(&profile->metric_order);
	vec_deinit(&profile->nodes);
	vec_deinit(&profile->rows);
	intern_deinit(&profile->commands);
	intern_deinit(&profile->roots);
	vec_deinit(&profile->root_nodes);
	intern_deinit(&profile->spots);
	intern_deinit(&profile->modules);
	vec_for_each(known, &profile->known_spots) {
		map_deinit(&known->by_name);
		map_deinit(&known->by_offset);
	}
	vec_deinit(&profile->known_spots);
	map_deinit(&profile->children);
	vec_deinit(&profile->source_metrics);
	map_deinit(&profile->metric_ids);
}

/* An event that one run records twice is two metrics, which @repeat tells apart. */
static uint32_t identify(struct profile *profile, const struct source *source, enum measure measure,
			 size_t repeat)
{
	AUTO_FREE char *text =
		mem_printf("%d %d %zu %s", source->kind, measure, repeat, source->name);

	return keyset_add_text(profile->keys, text);
}

/* Returns the index of the metric. */
static uint32_t add_metric(struct profile *profile, const struct source *source,
			   enum measure measure, size_t repeat)
{
	uint32_t identity = identify(profile, source, measure, repeat);
	uint32_t id = map_get(&profile->metric_ids, identity);

	if (!id) {
		vec_push(&profile->metrics,
			 (struct metric){ source, measure, .identity = identity });
		id = profile->metrics.count;
		map_put(&profile->metric_ids, identity, id);
	}
	return id - 1;
}

const uint32_t *profile_meet_run(struct profile *profile, const struct run *run)
{
	if (run == profile->last_run)
		return profile->source_metrics.items;

	AUTO(map_deinit) struct map repeats = { 0 };

	profile->last_run = run;
	profile->source_metrics.count = 0;
	vec_for_each(source, &run->sources) {
		bool calls = source->kind == SOURCE_SYSCALLS;
		enum measure measure = calls ? MEASURE_CALLS : MEASURE_PERIOD;
		uint32_t name = identify(profile, source, measure, 0);
		size_t repeat = map_get(&repeats, name);

		map_put(&repeats, name, repeat + 1);
		vec_push(&profile->source_metrics, add_metric(profile, source, measure, repeat));
		while (calls && measure < MEASURE_BYTES)
			add_metric(profile, source, ++measure, repeat);
	}
	return profile->source_metrics.items;
}

static uint32_t add_node(struct profile *profile, uint32_t parent, uint32_t spot)
{
	size_t index = MAX(profile->nodes.count, 1);

	if (index > UINT32_MAX)
		mem_exhausted();
	*vec_slot(&profile->nodes, index) = (struct node){ .parent = parent, .spot = spot };
	return index;
}

uint32_t profile_add_root(struct profile *profile, struct root root)
{
	uint32_t id = intern_add(&profile->roots, bytes_of(&root, sizeof(root)), NULL);
	uint32_t *node = vec_slot(&profile->root_nodes, id);

	if (!*node)
		*node = add_node(profile, 0, 0);
	return *node;
}

uint32_t profile_add_spot(struct profile *profile, struct spot spot)
{
	return intern_add(&profile->spots, bytes_of(&spot, sizeof(spot)), NULL);
}

uint32_t profile_add_child(struct profile *profile, uint32_t parent, uint32_t spot)
{
	uint32_t first = profile->nodes.items[parent].first_child;

	/* Most calls have no siblings, so an eldest child is not in the map at all. */
	if (!first) {
		first = add_node(profile, parent, spot);
		profile->nodes.items[parent].first_child = first;
	}
	if (profile->nodes.items[first].spot == spot)
		return first;

	uint32_t child = map_get(&profile->children, map_key(parent, spot));

	if (!child) {
		child = add_node(profile, parent, spot);
		map_put(&profile->children, map_key(parent, spot), child);
		profile->nodes.items[child].next_sibling = profile->nodes.items[first].next_sibling;
		profile->nodes.items[first].next_sibling = child;
	}
	return child;
}

/* Also meets the runs that had no events, so that their sources are listed. */
static void count_runs(struct profile *profile, const struct trace_summary *summary)
{
	uint32_t ranked = 0;

	vec_for_each(run, &summary->runs) {
		const uint32_t *indexes = profile_meet_run(profile, *run);

		for (size_t i = 0; i < (*run)->sources.count; i++) {
			const struct source *source = &(*run)->sources.items[i];

			for (size_t j = 0; j < (source->kind == SOURCE_SYSCALLS ? 3 : 1); j++) {
				struct metric *metric = &profile->metrics.items[indexes[i] + j];

				if (!metric->runs++)
					*vec_slot(&profile->metric_order, ranked++) =
						indexes[i] + j;
				metric->runs_with_stacks += !!(source->flags & SOURCE_STACKS);
			}
		}
	}
}

/* A child always comes after its parent. */
static void sum_subtrees(struct profile *profile)
{
	struct node *nodes = profile->nodes.items;

	for (size_t i = profile->nodes.count; i-- > 1;) {
		weight_add(&nodes[i].total, nodes[i].self);
		weight_add(&nodes[nodes[i].parent].total, nodes[i].total);
	}
}

/* What the walk of one root's tree knows of a place. */
struct visit {
	const struct root *root; /* the rest is stale if it is another */
	uint32_t row;
	uint32_t open; /* how many nodes on the present path have the place */
};

static void enter_node(struct profile *profile, const struct root *root, uint32_t index,
		       uint32_t depth, struct visit *visits)
{
	uint32_t place = profile_spot(profile, index)->place;
	struct node *node = &profile->nodes.items[index];
	struct visit *visit = &visits[place];

	if (visit->root != root) {
		*visit = (struct visit){ root, profile->rows.count, 0 };
		vec_push(&profile->rows,
			 (struct row){ root, .key = { root->origin, place }, .depth = depth });
	}

	struct row *row = &profile->rows.items[visit->row];

	node->outermost = !visit->open++;
	node->next_in_row = row->first_node;
	row->first_node = index;
	row->depth = MIN(row->depth, depth);
	weight_add(&row->self, node->self);
	if (node->outermost)
		weight_add(&row->total, node->total);
}

static void make_rows(struct profile *profile, const struct root *root, uint32_t top,
		      struct visit *visits)
{
	const struct node *nodes = profile->nodes.items;

	for (uint32_t at = nodes[top].first_child, depth = 0; at;) {
		enter_node(profile, root, at, depth++, visits);

		uint32_t next = nodes[at].first_child;

		for (; !next && at != top; at = nodes[at].parent, depth--) {
			visits[profile_spot(profile, at)->place].open--;
			next = nodes[at].next_sibling;
		}
		at = next;
	}
}

void profile_finish(struct profile *profile, const struct trace_summary *summary)
{
	AUTO_FREE struct visit *visits =
		mem_zalloc(intern_count(&profile->keys->tuples) + 1, sizeof(*visits));

	keyset_settle(profile->keys, summary->runs.count ? summary->runs.items[0] : NULL);
	map_deinit(&profile->children);
	count_runs(profile, summary);
	sum_subtrees(profile);
	for (uint32_t id = 1; id <= intern_count(&profile->roots); id++) {
		const struct root *root = (const struct root *)intern_key(&profile->roots, id).data;
		uint32_t top = profile->root_nodes.items[id];

		weight_add(&profile->metrics.items[root->metric].total,
			   profile->nodes.items[top].total);
		make_rows(profile, root, top, visits);
	}
}
