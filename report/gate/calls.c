#include "report/gate/calls.h"

/* A call that keeps less than this share of its cost is as good as gone. */
#define REMNANT 0.1
/* The same for a caller, whose own share of the total may well change tenfold. */
#define STRAY 0.02

static void add_cost(struct calls *calls, uint32_t caller, uint32_t callee, enum side side,
		     double cost)
{
	uint32_t id = map_get(&calls->ids, map_key(caller, callee));

	if (!id) {
		vec_push(&calls->items, (struct call_edge){ .caller = caller,
							    .next = calls->first.items[callee] });
		id = calls->first.items[callee] = calls->items.count;
		map_put(&calls->ids, map_key(caller, callee), id);
	}
	calls->items.items[id - 1].costs[side] += cost;
}

/*
 * A function that is inlined nearly everywhere may keep a stray sample, and is gone all the same.
 */
static bool is_in_both(const struct comparison *comparison, uint32_t row)
{
	const struct candidate *candidate = &comparison->candidates.items[row];
	double shares[SIDES];

	if (!row)
		return false;

	const struct metric *metric =
		comparison->findings.items[candidate->identity.total - 1].metric;

	for (enum side side = 0; side < SIDES; side++)
		shares[side] =
			percent_of(candidate->totals[side],
				   comparison_metric(comparison, side, metric)->total.period);
	return fmin(shares[0], shares[1]) > STRAY * fmax(shares[0], shares[1]);
}

static void add_side(struct calls *calls, const struct comparison *comparison, enum side side)
{
	const struct trial *trial = &comparison->sides[side];
	const struct profile *profile = &trial->profile;
	const struct call_tree *tree = &profile->calls;
	/* Both by node. */
	AUTO_FREE uint32_t *rows = mem_zalloc(tree->nodes.count + 1, sizeof(*rows));
	AUTO_FREE uint32_t *callers = mem_zalloc(tree->nodes.count + 1, sizeof(*callers));

	for (size_t i = 0; i < profile->rows.count; i++)
		for (uint32_t at = profile->rows.items[i].first_node; at;
		     at = profile->links.items[at].next)
			rows[at] = trial->row_findings.items[i].candidate;
	for (uint32_t at = 1; at < tree->nodes.count; at++) {
		uint32_t parent = tree->nodes.items[at].parent;
		uint64_t cost = comparison->options.children ? call_tree_total(tree, at).period :
							       call_tree_self(tree, at).period;

		if (!rows[at])
			continue;
		callers[at] = rows[parent] != rows[at] && is_in_both(comparison, rows[parent]) ?
				      rows[parent] :
				      callers[parent];
		if (cost)
			add_cost(calls, callers[at], rows[at], side,
				 (double)cost / (double)comparison_runs(comparison, side));
	}
}

struct calls calls_of(const struct comparison *comparison)
{
	struct calls calls = { 0 };

	*vec_slot(&calls.first, comparison->candidates.count) = 0;
	for (enum side side = 0; side < SIDES; side++)
		add_side(&calls, comparison, side);
	return calls;
}

void calls_deinit(struct calls *calls)
{
	vec_deinit(&calls->items);
	map_deinit(&calls->ids);
	vec_deinit(&calls->first);
}

static const struct call_edge *call_at(const struct calls *calls, uint32_t id)
{
	return id ? &calls->items.items[id - 1] : NULL;
}

static const struct call_edge *find_call(const struct calls *calls, uint32_t caller,
					 uint32_t callee)
{
	return call_at(calls, map_get(&calls->ids, map_key(caller, callee)));
}

double calls_only_on(const struct calls *calls, enum side side, uint32_t caller, uint32_t callee)
{
	const struct call_edge *call = find_call(calls, caller, callee);

	return call && call->costs[!side] < REMNANT * call->costs[side] ? call->costs[side] : 0;
}

bool calls_are_near(const struct calls *calls, uint32_t a, uint32_t b)
{
	for (const struct call_edge *call = call_at(calls, calls->first.items[a]); call;
	     call = call_at(calls, call->next))
		if (call->caller == b || find_call(calls, call->caller, b))
			return true;
	return find_call(calls, a, b);
}

uint32_t calls_main_caller(const struct calls *calls, uint32_t callee)
{
	const struct call_edge *best = NULL;

	for (const struct call_edge *call = call_at(calls, calls->first.items[callee]); call;
	     call = call_at(calls, call->next))
		if (!best || call->costs[SIDE_NEW] > best->costs[SIDE_NEW])
			best = call;
	return best ? best->caller : 0;
}
