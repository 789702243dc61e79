/* Finds the files that a command will map when it starts, without running anything. */
#pragma once

#include "format/base/vec.h"

/*
 * Adds the paths of @executable, or of its interpreter if it is a script, and of its libraries,
 * as the dynamic linker would find them in this environment. Where the linker chooses by the
 * processor's features, all candidates are added.
 */
void libraries_find(const char *executable, struct strings *paths);

/* Adds the paths that @cache, the content of ld.so.cache, has for the library @name. */
void linker_cache_find(struct bytes cache, const char *name, struct strings *paths);
