/* Prints what a call's pointers point to, by walking its types and its pieces side by side. */
#pragma once

#include "format/payload/syscall/descriptor.h"

struct call_printer {
	struct buf *out;
	bool json;
	bool truncated, unreadable; /* set by any piece that is; the caller clears them */
	bool short_stat;	    /* of a stat or a statx, only the mode and the size */
	bool raw_buffers;	    /* bytes stay a string, whatever their rules say */
	bool left_raw;		    /* set if that made a difference; the caller clears it */
	struct buf *dump;	    /* if not NULL, it gets a hex dump of each buffer */
	/* If not NULL, each descriptor is followed by what it stood for. */
	const struct descriptors *descriptors;

	struct cursor pieces;
	struct piece next;
	bool has_next;
};

struct call_printer call_printer_begin(const struct call *call, struct buf *out, bool json);

/* Takes the next piece at this place, if there is one. Places must be asked for in order. */
bool call_printer_take(struct call_printer *printer, unsigned depth, uint32_t slot,
		       struct piece *piece);

/* What @piece holds, as a pointer of @shape with the value @address sees it. */
void call_printer_follow(struct call_printer *printer, const struct shape *shape, uint64_t address,
			 const struct piece *piece);

/* Some bytes of a piece. */
struct view {
	const struct piece *piece;
	struct bytes bytes;
};

void call_printer_value(struct call_printer *printer, const struct shape *shape, struct view view);

/* Takes the piece that hangs on the pointer at @pointer, if there is one. */
bool call_printer_take_child(struct call_printer *printer, struct view pointer,
			     struct piece *child);

/* As much of @piece as a value of @shape takes. */
struct view view_of_piece(const struct piece *piece, const struct shape *shape);

uint64_t view_number(struct view view);

/* Text up to its NUL, or all the bytes of any other @shape. */
struct bytes view_string(struct view view, const struct shape *shape);

/* Whether @shape, which may be NULL, is a number that is exactly the view. */
bool view_holds_number(struct view view, const struct shape *shape);

/* False if the view ends before the member does. */
bool member_view(const struct member *member, struct view view, struct view *part);

/* The value of a bit field, from its member_view(). */
uint64_t member_bits(const struct member *member, struct view part);

/* The type that the rules of @shape make of @view: @shape itself, if none replaces it. */
const struct shape *view_true_shape(struct view view, const struct shape *shape);

/* Whether a rule of @shape says that its member number @index holds nothing in @view. */
bool view_hides_member(struct view view, const struct shape *shape, uint32_t index);

/* The next item of an array or of records. @at starts as 0. */
bool list_next(const struct shape *list, struct view view, size_t *at, struct view *item);
