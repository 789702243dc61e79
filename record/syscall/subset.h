/* Which syscalls to record: names, globs, /regexes and %classes. A ! makes an exclusion. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

/* All zeroes selects every call; so does one with only exclusions, but for those. */
struct subset {
	struct strings wanted, unwanted;
};

/* Whether @pattern, without a !, is a class or matches the name of some call. */
bool subset_knows(const char *pattern);

/* Adds a comma list. A pattern that matches nothing is misuse. */
struct error *subset_add(struct subset *subset, const char *list);

/* The same in strace's words: a ! at the start negates the whole list, and a class needs no %. */
struct error *subset_add_strace(struct subset *subset, const char *list);

bool subset_includes(const struct subset *subset, const char *name, uint32_t traits);

/* Sets the flag in @served of each wanted pattern that matches this call. */
void subset_credit(const struct subset *subset, const char *name, uint32_t traits, bool *served);

void subset_deinit(struct subset *subset);
