/*
 * What a call's descriptors stood for, beyond the paths of its arguments and result: the endpoints
 * of sockets, the directory of AT_FDCWD, and the descriptors inside arrays and structs. These are
 * the last pieces of a call, where readers of format 1.0 do not look.
 */
#pragma once

#include "format/payload/syscall/call.h"

#define SLOT_DESCRIPTOR (SLOT_RESULT + 1)
#define MAX_DESCRIPTORS 4096 /* of one call; any further ones are ignored */

struct descriptor {
	int32_t fd;
	bool at_return; /* as it was when the call returned, and not when it began */
	struct bytes path;
	struct bytes endpoints; /* empty unless it is a socket */
};

/* By number, and then by @at_return. */
struct descriptors {
	struct descriptor *items;
	size_t count, capacity;
};

/* Appends a whole piece. */
void descriptor_encode(const struct descriptor *descriptor, struct buf *out);

/* Replaces the contents of @list. They point into the call. */
void descriptors_read(struct descriptors *list, const struct call *call);

/* Appends <...> if the call tells of @fd at that end. Returns whether it does. */
bool descriptors_annotate(const struct descriptors *list, int32_t fd, bool at_return,
			  struct buf *out);

/* As an array of objects. */
void descriptors_json(const struct descriptors *list, struct buf *out);
