/*
 * The bounds-checked reader that all untrusted bytes pass through.
 *
 * Failure is sticky: a read past the end, or cursor_fail(), keeps the first reason and its
 * position, and from then on every read gives zero or nothing. A parser therefore reads a whole
 * structure and checks once. A loop whose count came from the input must also test cursor_ok().
 */
#pragma once

#include <endian.h>

#include "format/base/util.h"

struct cursor {
	const uint8_t *start, *at, *end;
	const char *problem; /* a string constant, or NULL while all is well */
};

static inline struct cursor cursor_over(struct bytes bytes)
{
	const uint8_t *start = bytes.data ?: (const uint8_t *)"";

	return (struct cursor){ start, start, start + bytes.size, NULL };
}

static inline bool cursor_ok(const struct cursor *cursor)
{
	return !cursor->problem;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* After a failure, where it happened. */
static inline size_t cursor_offset(const struct cursor *cursor)
{
	return cursor->at - cursor->start;
}

static inline void cursor_fail(struct cursor *cursor, const char *problem)
{
	cursor->problem = cursor->problem ?: problem;
	cursor->end = cursor->at;
}

/* Passes the failure of @inner, if any, on to the cursor that it was cut from. */
static inline void cursor_adopt(struct cursor *cursor, const struct cursor *inner)
{
	if (inner->problem)
		cursor_fail(cursor, inner->problem);
}

static inline struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
	if (unlikely(size > cursor_left(cursor))) {
		cursor_fail(cursor, "a field runs past the end of its record");
		size = 0;
	}
	cursor->at += size;
	return bytes_of(cursor->at - size, size);
}

/* @count items of @size bytes each, safe against overflow. */
static inline struct bytes cursor_take_array(struct cursor *cursor, uint64_t count, uint64_t size)
{
	uint64_t total;

	return cursor_take(cursor,
			   __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline struct bytes cursor_rest(struct cursor *cursor)
{
	return cursor_take(cursor, cursor_left(cursor));
}

/* A little-endian number of @size bytes, at most 8. */
static inline uint64_t cursor_le(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (unlikely(size > sizeof(value) || size > cursor_left(cursor))) {
		cursor_fail(cursor, "a number runs past the end of its record");
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return cursor_le(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return cursor_le(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_le(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_le(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; likely(cursor->at < cursor->end); shift += 7) {
		uint8_t byte = *cursor->at++;

		if (unlikely(shift == 63 && byte > 1))
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor, "a number is cut short or too large");
	return 0;
}

/* A varint that must not exceed @most. */
static inline uint64_t cursor_bounded(struct cursor *cursor, uint64_t most, const char *problem)
{
	uint64_t value = cursor_varint(cursor);

	if (likely(value <= most))
		return value;
	cursor_fail(cursor, problem);
	return 0;
}

/* Zigzag: 0, -1, 1, -2, ... */
static inline int64_t cursor_svarint(struct cursor *cursor)
{
	uint64_t value = cursor_varint(cursor);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* A varint length, then the bytes. */
static inline struct bytes cursor_blob(struct cursor *cursor)
{
	return cursor_take(cursor, cursor_varint(cursor));
}

/* A NUL-terminated string, in place; "" on failure. */
static inline const char *cursor_cstring(struct cursor *cursor)
{
	const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));

	if (!nul) {
		cursor_fail(cursor, "a string has no end");
		return "";
	}
	return (const char *)cursor_take(cursor, nul - cursor->at + 1).data;
}
