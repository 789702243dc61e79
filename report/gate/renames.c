#include "report/gate/renames.h"

/* The kernel cuts a command's name to this. */
#define COMM_LENGTH 15

/* A name with less of a side's samples, in percent, is a passer-by and not the program. */
#define PROGRAM_MIN_SHARE 1

/* Equal names have one address, which serves as their key in a map. */
static const char *name_of(const struct profile *profile, struct row_key key, size_t position)
{
	return keyset_value(profile->keys, key, position)->name;
}

/* For each name, 1 + the samples of the stacks that pass through it. */
static void weigh_names(const struct profile *profile, size_t position, struct map *weights)
{
	vec_for_each(row, &profile->rows) {
		uintptr_t name = (uintptr_t)name_of(profile, row->key, position);

		map_put(weights, name, (map_get(weights, name) ?: 1) + row->total.samples);
	}
}

/* A row with the heaviest name of a command that the other side does not have; or NULL. */
static const struct row *find_program(const struct profile *profile, size_t position,
				      const struct map *own, const struct map *other)
{
	const struct row *best = NULL;
	uint64_t most = 0, samples = 0;

	vec_for_each(row, &profile->rows) {
		const char *name = name_of(profile, row->key, position);
		uint64_t weight = map_get(own, (uintptr_t)name);

		samples += row->self.samples;
		if (weight <= most || map_get(other, (uintptr_t)name) ||
		    !intern_find(&profile->commands, bytes_of(name, strnlen(name, COMM_LENGTH))))
			continue;
		best = row;
		most = weight;
	}
	return best && percent_of(most - 1, samples) >= PROGRAM_MIN_SHARE ? best : NULL;
}

static void find_rename(struct comparison *comparison, const char *key, struct renames *renames)
{
	const struct profile *baseline = &comparison->sides[SIDE_BASELINE].profile;
	const struct profile *new = &comparison->sides[SIDE_NEW].profile;
	AUTO(map_deinit) struct map baseline_names = { 0 };
	AUTO(map_deinit) struct map new_names = { 0 };
	int position = keyset_find(new->keys, key);

	if (position < 0)
		return;
	weigh_names(baseline, position, &baseline_names);
	weigh_names(new, position, &new_names);

	const struct row *before = find_program(baseline, position, &baseline_names, &new_names);
	const struct row *after = find_program(new, position, &new_names, &baseline_names);

	if (!before || !after)
		return;

	const char *old_name = name_of(baseline, before->key, position);

	renames->items[renames->count++] = (struct rename){ position, old_name, after->key };
	lines_add(&comparison->warnings, "%s '%s' is taken to be the baseline's '%s'", key,
		  name_of(new, after->key, position), old_name);
}

struct renames renames_find(struct comparison *comparison)
{
	struct renames renames = { 0 };

	find_rename(comparison, "comm", &renames);
	find_rename(comparison, "dso", &renames);
	return renames;
}

struct row_key renames_apply(const struct renames *renames, struct keyset *keys, struct row_key key)
{
	for (size_t i = 0; i < renames->count; i++) {
		const struct rename *rename = &renames->items[i];

		if (keyset_value(keys, key, rename->position)->name == rename->baseline)
			key = keyset_graft(keys, key, rename->position, rename->new);
	}
	return key;
}
