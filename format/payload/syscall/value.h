/* Prints what a call's pointers point to, by walking its types and its pieces side by side. */
#pragma once

#include "format/payload/syscall/call.h"

struct printer {
	struct buf *out;
	bool json;
	bool truncated, unreadable; /* set by any piece that is; the caller clears them */

	struct cursor pieces;
	struct piece next;
	bool has_next;
};

struct printer printer_begin(const struct call *call, struct buf *out, bool json);

/* Takes the next piece at this place, if there is one. Places must be asked for in order. */
bool printer_take(struct printer *printer, unsigned depth, uint32_t slot, struct piece *piece);

/* What @piece holds, as a pointer of @shape with the value @address sees it. */
void printer_follow(struct printer *printer, const struct shape *shape, uint64_t address,
		    const struct piece *piece);
