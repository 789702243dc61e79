/* The executable mappings of a live process, from /proc. */
#pragma once

#include "format/resolve/system.h"

/*
 * The id under which /proc shows the mappings, root and executable of @pid. That is @pid itself,
 * unless its first thread has exited before the others.
 */
int32_t process_living_thread(int32_t pid);

/* Appends to @maps. Returns 0 or an errno. */
int procmaps_read(struct procmaps *maps, int32_t pid);
