/*
 * The data of a syscall event: its registers, then the pieces of memory that were copied.
 *
 * Pieces form trees, stored parent first. A root hangs on an argument; a child hangs on a pointer
 * within its parent, as the buffers do on an array of iovecs. Siblings are in the order of their
 * slots, so a reader that walks the signature meets them one after another.
 */
#pragma once

#include "format/base/cursor.h"
#include "format/payload/syscall/signature.h"

/* The numbers of these enums are the format's. */
enum call_flag {
	CALL_HAS_ERROR = 1 << 0, /* it failed, and the errno has a name */
	CALL_DENIED = 1 << 1,	 /* seccomp answered, so the call never began */
	CALL_EARLY = 1 << 2,	 /* it began before the recording, and lasted longer than it says */
};

enum piece_state {
	PIECE_WHOLE,
	PIECE_TRUNCATED,
	PIECE_UNREADABLE,
};

/* The slot of the root that holds the path of a descriptor that the call returned. */
#define SLOT_RESULT SIGNATURE_MAX_ARGS

struct piece {
	uint8_t depth; /* 0 for a root; at most 7 */
	enum piece_state state;
	bool written;  /* by the kernel: copied as the call returned */
	uint32_t slot; /* a root's argument, or the offset of a child's pointer in its parent */
	struct bytes bytes;
};

struct call {
	uint32_t flags;
	const char *error_name, *error_text; /* with CALL_HAS_ERROR: "EPERM", and what it means */
	uint32_t count;
	uint64_t args[SIGNATURE_MAX_ARGS];
	struct bytes pieces;
};

/* Writes all but the pieces, which follow through piece_encode(). */
void call_encode(const struct call *call, struct buf *out);
void piece_encode(const struct piece *piece, struct buf *out);

/* @call points into @data. False if that is malformed. */
bool call_parse(struct bytes data, struct call *call);

/* Reads from a cursor over a call's pieces. False at their end, or if the cursor has failed. */
bool piece_next(struct cursor *pieces, struct piece *piece);

/* The start of @data: the same call without user memory or paths. Empty if it is malformed. */
struct bytes call_strip(struct bytes data);
