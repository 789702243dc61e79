/* As much of the protocol buffer encoding as a writer needs. */
#pragma once

#include "format/base/buf.h"

/* A number. 0 is what a missing field means, and is left out. */
static inline void protobuf_number(struct buf *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buf_varint(out, field << 3);
	buf_varint(out, value);
}

/* A string, a message or packed numbers. */
static inline void protobuf_bytes(struct buf *out, unsigned field, struct bytes bytes)
{
	buf_varint(out, field << 3 | 2);
	buf_blob(out, bytes);
}

/* The same, and empties @inner for the next one. */
static inline void protobuf_nest(struct buf *out, unsigned field, struct buf *inner)
{
	protobuf_bytes(out, field, buf_bytes(inner));
	inner->size = 0;
}
