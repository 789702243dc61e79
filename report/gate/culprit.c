/* Finds, for each regression, the call path and the row whose cost has grown the most. */
#include "report/gate/comparison.h"

/* A row that has less of a total's growth than this is not named as its culprit. */
#define CULPRIT_SHARE 0.3

/* What one path adds to one finding. */
struct share {
	uint32_t finding, path;
	double growth;
};

struct search {
	struct comparison *comparison;
	struct call_tree paths; /* the calls of both sides and all their runs, by name alone */
	struct map share_ids;	/* finding and path, to index + 1 */
	VEC(struct share) shares;
};

static void add_growth(struct search *search, uint32_t finding, uint32_t path, double growth)
{
	if (!finding ||
	    search->comparison->findings.items[finding - 1].verdict != VERDICT_REGRESSION)
		return;

	uint32_t id = map_get(&search->share_ids, map_key(finding, path));

	if (!id) {
		vec_push(&search->shares, (struct share){ finding, path, 0 });
		id = search->shares.count;
		map_put(&search->share_ids, map_key(finding, path), id);
	}
	search->shares.items[id - 1].growth += growth;
}

static uint32_t name_of(const void *profile, uint32_t node)
{
	return profile_is_frame(profile, node) ? profile_spot(profile, node)->label : 0;
}

static void add_side(struct search *search, enum side side)
{
	const struct comparison *comparison = search->comparison;
	const struct trial *trial = &comparison->sides[side];
	const struct profile *profile = &trial->profile;
	AUTO_FREE uint32_t *paths =
		call_tree_merge(&search->paths, &profile->calls, name_of, profile);
	double scale = (side == SIDE_NEW ? 1 : -1) / (double)trial->summary->runs.count;

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct row *row = &profile->rows.items[i];
		struct row_findings findings = trial->row_findings.items[i];
		bool children = comparison_counts_children(comparison, row);

		for (uint32_t at = row->first_node; at; at = profile->links.items[at].next) {
			uint64_t self = call_tree_self(&profile->calls, at).period;
			uint64_t cost =
				children ? call_tree_total(&profile->calls, at).period : self;

			add_growth(search, findings.total, paths[at], scale * (double)self);
			if (!children || profile->links.items[at].outermost)
				add_growth(search, findings.own, paths[at], scale * (double)cost);
		}
	}
}

static void set_path(const struct search *search, struct finding *finding, uint32_t id)
{
	for (; id; id = search->paths.nodes.items[id].parent)
		vec_push(&finding->path, search->paths.nodes.items[id].label);
}

/* A row need not be significant on its own to be where a significant total grew. */
static void blame_row(const struct comparison *comparison, struct finding *total)
{
	double most = CULPRIT_SHARE * total->estimate.delta;

	vec_for_each(row, &comparison->findings) {
		if (row->is_total || row->metric != total->metric || finding_net(row)->delta < most)
			continue;
		most = finding_net(row)->delta;
		total->culprit = row;
	}
}

void comparison_find_culprits(struct comparison *comparison)
{
	if (comparison->verdict != VERDICT_REGRESSION)
		return;

	struct search search = { .comparison = comparison };
	AUTO_FREE struct share *best = mem_zalloc(comparison->findings.count, sizeof(*best));

	add_side(&search, SIDE_BASELINE);
	add_side(&search, SIDE_NEW);
	vec_for_each(share, &search.shares)
		if (share->growth > best[share->finding - 1].growth)
			best[share->finding - 1] = *share;
	for (size_t i = 0; i < comparison->findings.count; i++) {
		struct finding *finding = &comparison->findings.items[i];

		if (!finding->metric || !finding_fails(finding))
			continue;
		if (finding->metric->runs_with_stacks)
			set_path(&search, finding, best[i].path);
		/* With children, the outermost caller would always be the one. */
		if (finding->is_total && !comparison->options.children)
			blame_row(comparison, finding);
	}
	call_tree_deinit(&search.paths);
	map_deinit(&search.share_ids);
	vec_deinit(&search.shares);
}
