/* Lets ./old and ./new be one program when the keys include comm or dso. */
#pragma once

#include "report/gate/comparison.h"

struct renames {
	struct rename {
		size_t position; /* of the key */
		const char *baseline;
		struct row_key new; /* any row that has the new name */
	} items[2];
	size_t count;
};

/* Adds a warning for each that it finds. */
struct renames renames_find(struct comparison *comparison);

/* The key of a baseline row, with the program under its new name. */
struct row_key renames_apply(const struct renames *renames, struct keyset *keys,
			     struct row_key key);
