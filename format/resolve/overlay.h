/*
 * Programs get their code into huge pages by mapping other memory over it and copying it back. The
 * kernel reports that like any JIT code, but the binary still has its names and its unwind rules.
 */
#pragma once

#include "format/resolve/space.h"

/* Each holds its binary. */
struct copies {
	VEC(struct mapping) mappings;
};

/*
 * Finds the parts of @overlay, which the process @pid is about to get in @space, that are copies
 * of a binary. If @overlay is from /proc, what it replaced is unknown, and its neighbour is tried.
 */
void overlay_find_copies(const struct origin *origin, int32_t pid, const struct space *space,
			 struct mapping overlay, bool from_proc, struct copies *copies);

/* Maps them into *@space, and empties @copies. */
void overlay_restore_copies(struct space **space, struct copies *copies);
