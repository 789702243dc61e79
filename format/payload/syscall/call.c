#include "format/payload/syscall/call.h"

enum {
	COUNT_BITS = 3, /* the first number of a call is its flags, above the count of arguments */
	DEPTH_MASK = 7, /* the first byte of a piece */
	STATE_SHIFT = 3,
	WRITTEN_BIT = 1 << 5,
};

void call_encode(const struct call *call, struct buf *out)
{
	buf_varint(out, call->flags << COUNT_BITS | call->count);
	if (call->flags & CALL_HAS_ERROR) {
		buf_put(out, call->error_name, strlen(call->error_name) + 1);
		buf_put(out, call->error_text, strlen(call->error_text) + 1);
	}
	for (uint32_t i = 0; i < call->count; i++)
		buf_varint(out, call->args[i]);
}

void piece_encode(const struct piece *piece, struct buf *out)
{
	buf_putc(out,
		 piece->depth | piece->state << STATE_SHIFT | (piece->written ? WRITTEN_BIT : 0));
	buf_varint(out, piece->slot);
	buf_blob(out, piece->bytes);
}

bool call_parse(struct bytes data, struct call *call)
{
	struct cursor in = cursor_over(data);
	uint64_t head = cursor_varint(&in);

	*call = (struct call){ .flags = head >> COUNT_BITS, .count = low_bits(head, COUNT_BITS) };
	if (call->count > SIGNATURE_MAX_ARGS)
		return false;
	if (call->flags & CALL_HAS_ERROR) {
		call->error_name = cursor_cstring(&in);
		call->error_text = cursor_cstring(&in);
	}
	for (uint32_t i = 0; i < call->count; i++)
		call->args[i] = cursor_varint(&in);
	call->pieces = cursor_rest(&in);
	return cursor_ok(&in);
}

bool piece_next(struct cursor *pieces, struct piece *piece)
{
	if (!cursor_left(pieces))
		return false;

	uint8_t head = cursor_u8(pieces);

	piece->depth = head & DEPTH_MASK;
	piece->state = head >> STATE_SHIFT & 3;
	piece->written = head & WRITTEN_BIT;
	piece->slot = cursor_bounded(pieces, UINT32_MAX, "a slot is too large");
	piece->bytes = cursor_blob(pieces);
	if (piece->state > PIECE_UNREADABLE)
		cursor_fail(pieces, "unknown state of a piece");
	return cursor_ok(pieces);
}

struct bytes call_strip(struct bytes data)
{
	struct call call;

	return bytes_of(data.data, call_parse(data, &call) ? data.size - call.pieces.size : 0);
}
