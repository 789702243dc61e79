/*
 * A copy of the running kernel's own symbols in kt's cache. They do not change until the next
 * boot, and the kernel takes longer to print them than a short recording takes altogether.
 */
#pragma once

#include "format/symbols/kallsyms.h"

#define BOOT_CACHE_SUFFIX ".kallsyms"

/* Both are for a @kallsyms that reads /proc/kallsyms, and fail in silence. */

/* Replaces the rest of the reading. False if there is no good copy. */
bool boot_cache_load(struct kallsyms *kallsyms);

/* Reads what is left, and replaces the copy of an earlier boot. */
void boot_cache_save(struct kallsyms *kallsyms);
