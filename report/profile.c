#include "report/profile.h"

static void forget_known_spots(struct profile *profile)
{
	vec_for_each(known, &profile->known_spots) {
		map_deinit(&known->by_name);
		map_deinit(&known->by_offset);
	}
	vec_deinit(&profile->known_spots);
	id_table_deinit(&profile->spot_ids);
}

void profile_deinit(struct profile *profile)
{
	vec_deinit(&profile->metrics);
	vec_deinit(&profile->metric_order);
	call_tree_deinit(&profile->calls);
	vec_deinit(&profile->links);
	vec_deinit(&profile->rows);
	intern_deinit(&profile->commands);
	intern_deinit(&profile->roots);
	vec_deinit(&profile->root_nodes);
	vec_deinit(&profile->spots);
	vec_deinit(&profile->spot_labels);
	intern_deinit(&profile->modules);
	forget_known_spots(profile);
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
		vec_last(&profile->metrics).summed =
			profile->options.sum ? profile->options.sum->name : NULL;
		id = profile->metrics.count;
		map_put(&profile->metric_ids, identity, id);
	}
	return id - 1;
}

unsigned profile_measures(const struct profile *profile, const struct source *source)
{
	bool calls =
		profile->options.by_call && !profile->options.sum && source_is(source, KIND_CALL);

	return calls ? MEASURE_BYTES - MEASURE_CALLS + 1 : 1;
}

const uint32_t *profile_meet_run(struct profile *profile, const struct run *run)
{
	if (run == profile->last_run)
		return profile->source_metrics.items;

	AUTO(map_deinit) struct map repeats = { 0 };

	profile->last_run = run;
	profile->source_metrics.count = 0;
	vec_for_each(source, &run->sources) {
		bool calls = profile_measures(profile, source) > 1;
		enum measure measure = profile->options.sum ? MEASURE_SUM : MEASURE_PERIOD;

		if (calls)
			measure = MEASURE_CALLS;

		uint32_t name = identify(profile, source, measure, 0);
		size_t repeat = map_get(&repeats, name);

		map_put(&repeats, name, repeat + 1);
		vec_push(&profile->source_metrics, add_metric(profile, source, measure, repeat));
		while (calls && measure < MEASURE_BYTES)
			add_metric(profile, source, ++measure, repeat);
	}
	return profile->source_metrics.items;
}

uint32_t profile_add_root(struct profile *profile, struct root root)
{
	uint32_t id = intern_add(&profile->roots, bytes_of(&root, sizeof(root)), NULL);
	uint32_t *node = vec_slot(&profile->root_nodes, id);

	if (!*node)
		*node = call_tree_child(&profile->calls, 0, id);
	return *node;
}

uint32_t profile_add_spot(struct profile *profile, struct spot spot)
{
	const uint32_t hash = hash_number(map_key(spot.place, spot.label));
	uint32_t id = id_table_find(&profile->spot_ids, hash, known,
				    !memcmp(&profile->spots.items[known], &spot, sizeof(spot)));

	if (id)
		return id;
	id = profile->spot_ids.count + 1;
	id_table_add(&profile->spot_ids, hash, id);
	*vec_slot(&profile->spots, id) = spot;
	*vec_slot(&profile->spot_labels, id) = spot.label;
	return id;
}

/* Also meets the runs that had no events, so that their sources are listed. */
static void count_runs(struct profile *profile, const struct trace_summary *summary)
{
	uint32_t ranked = 0;

	vec_for_each(run, &summary->runs) {
		const uint32_t *indexes = profile_meet_run(profile, *run);

		for (size_t i = 0; i < (*run)->sources.count; i++) {
			const struct source *source = &(*run)->sources.items[i];

			for (size_t j = 0; j < profile_measures(profile, source); j++) {
				struct metric *metric = &profile->metrics.items[indexes[i] + j];

				if (!metric->runs++)
					*vec_slot(&profile->metric_order, ranked++) =
						indexes[i] + j;
				metric->runs_with_stacks += !!(source->flags & SOURCE_STACKS);
			}
		}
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
	struct row_link *link = &profile->links.items[index];
	struct visit *visit = &visits[place];

	if (visit->root != root) {
		*visit = (struct visit){ root, profile->rows.count, 0 };
		vec_push(&profile->rows,
			 (struct row){ root, .key = { root->origin, place }, .depth = depth });
	}

	struct row *row = &profile->rows.items[visit->row];

	link->row = visit->row;
	link->outermost = !visit->open++;
	link->next = row->first_node;
	row->first_node = index;
	row->depth = MIN(row->depth, depth);
	weight_add(&row->self, call_tree_self(&profile->calls, index));
	if (link->outermost)
		weight_add(&row->total, call_tree_total(&profile->calls, index));
}

static void make_rows(struct profile *profile, const struct root *root, uint32_t top,
		      struct visit *visits)
{
	const struct call_node *nodes = profile->calls.nodes.items;
	const struct call_links *links = profile->calls.links.items;

	for (uint32_t at = links[top].first_child, depth = 0; at;) {
		enter_node(profile, root, at, depth++, visits);

		uint32_t next = links[at].first_child;

		for (; !next && at != top; at = nodes[at].parent, depth--) {
			visits[profile_spot(profile, at)->place].open--;
			next = links[at].next_sibling;
		}
		at = next;
	}
}

void profile_finish(struct profile *profile, const struct trace_summary *summary)
{
	forget_known_spots(profile);
	keyset_finish(profile->keys);
	AUTO_FREE struct visit *visits =
		mem_zalloc(intern_count(&profile->keys->tuples) + 1, sizeof(*visits));

	keyset_settle(profile->keys, summary->runs.count ? summary->runs.items[0] : NULL);
	count_runs(profile, summary);
	call_tree_finish(&profile->calls);
	*vec_slot(&profile->links, profile->calls.nodes.count) = (struct row_link){ 0 };
	for (uint32_t id = 1; id <= intern_count(&profile->roots); id++) {
		const struct root *root = (const struct root *)intern_key(&profile->roots, id).data;
		uint32_t top = profile->root_nodes.items[id];

		weight_add(&profile->metrics.items[root->metric].total,
			   call_tree_total(&profile->calls, top));
		make_rows(profile, root, top, visits);
	}
}

const struct metric *profile_main_metric(const struct profile *profile)
{
	const struct metric *best = NULL;

	vec_for_each(index, &profile->metric_order) {
		const struct metric *metric = &profile->metrics.items[*index];
		const struct source *source = metric->source;

		if (!metric->total.samples || source->flags & SOURCE_OFF_CPU ||
		    source_is(source, KIND_CALL | KIND_WEIGHS_TIME))
			continue;
		if (source->kind == SOURCE_SAMPLES)
			return metric;
		best = best ? best : metric;
	}
	return best;
}
