/* Which syscalls to record: names, globs and %classes, each of which ! turns into an exclusion. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

/* All zeroes selects every call; so does one with only exclusions, but for those. */
struct selection {
	struct strings wanted, unwanted;
};

/* Whether @pattern, without a !, is a class or matches the name of some call. */
bool selection_knows(const char *pattern);

/* Adds a comma list. A pattern that matches nothing is misuse. */
struct error *selection_add(struct selection *selection, const char *list);

bool selection_includes(const struct selection *selection, const char *name, uint32_t traits);
void selection_deinit(struct selection *selection);
