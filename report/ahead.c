#include "report/ahead.h"

/* The chains of all rows together grow with the square of the stacks' depth. */
#define HELD_MAX_SIZE (4 * MiB)

static void build_rows(struct work *work)
{
	struct chains_ahead *ahead = container_of(work, struct chains_ahead, work);
	size_t held = 0;

	for (size_t i = 0; i < ahead->rows.count && held < HELD_MAX_SIZE; i++) {
		row_chains_build(&ahead->builder, ahead->rows.items[i]);

		struct row_chains chains = ahead->builder;

		chains.tree = branch_tree_take(&ahead->builder.tree);
		held += sizeof(chains) + chains.tree.branches.capacity * sizeof(struct branch);
		vec_push(&ahead->built, chains);
		map_put(&ahead->ids, (uintptr_t)ahead->rows.items[i], ahead->built.count);
	}
	row_chains_deinit(&ahead->builder);
}

void chains_ahead_start(struct chains_ahead *ahead, const struct row_chains *like,
			const struct row *const *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (row_chains_pass_threshold(like, rows[i]))
			vec_push(&ahead->rows, rows[i]);
	row_chains_init(&ahead->builder, like->profile, like->options, like->tree.options.children);
	ahead->work.run = build_rows;
	ahead->pool = pool_create("kt-chains", 1, 0);
	pool_submit(ahead->pool, &ahead->work);
}

const struct row_chains *chains_ahead_find(struct chains_ahead *ahead, const struct row *row)
{
	pool_destroy(take(ahead->pool));

	const size_t id = map_get(&ahead->ids, (uintptr_t)row);

	return id ? &ahead->built.items[id - 1] : NULL;
}

void chains_ahead_deinit(struct chains_ahead *ahead)
{
	pool_destroy(ahead->pool);
	vec_for_each(chains, &ahead->built)
		row_chains_deinit(chains);
	vec_deinit(&ahead->built);
	vec_deinit(&ahead->rows);
	map_deinit(&ahead->ids);
}
