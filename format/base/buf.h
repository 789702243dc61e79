/* A growable byte buffer, for text and for the format's encodings. All zeroes is an empty one. */
#pragma once

#include "format/base/mem.h"

struct buf {
	uint8_t *data;
	size_t size, capacity;
};

void buf_deinit(struct buf *buf);
#define AUTO_BUF AUTO(buf_deinit)

void buf_grow(struct buf *buf, size_t more);

/* Room for @more bytes at the end. The caller adds what it has used to @size. */
static inline uint8_t *buf_room(struct buf *buf, size_t more)
{
	if (unlikely(!buf->data || more > buf->capacity - buf->size))
		buf_grow(buf, more);
	return buf->data + buf->size;
}

static inline void buf_put(struct buf *buf, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(buf_room(buf, size), data, size);
	buf->size += size;
}

static inline void buf_putc(struct buf *buf, uint8_t byte)
{
	*buf_room(buf, 1) = byte;
	buf->size++;
}

static inline void buf_puts(struct buf *buf, const char *string)
{
	buf_put(buf, string, strlen(string));
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
	return bytes_of(buf->data, buf->size);
}

/* The contents as a C string, valid until the next change. The NUL is not counted in @size. */
static inline char *buf_string(struct buf *buf)
{
	*buf_room(buf, 1) = 0;
	return (char *)buf->data;
}

/* Text. */

PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
void buf_repeat(struct buf *buf, uint8_t byte, size_t count);
void buf_decimal(struct buf *buf, uint64_t value);
void buf_signed(struct buf *buf, int64_t value);

/* Right-aligned in at least @width columns, filled with @fill. */
void buf_decimal_padded(struct buf *buf, uint64_t value, unsigned width, char fill);

/* Lower case, with no prefix. */
void buf_hex(struct buf *buf, uint64_t value);
void buf_hex_bytes(struct buf *buf, struct bytes bytes);

/* Binary, as cursor.h reads it. */

/* The low @size bytes of @value, little-endian. */
void buf_le(struct buf *buf, uint64_t value, size_t size);

static inline void buf_varint(struct buf *buf, uint64_t value)
{
	uint8_t *out = buf_room(buf, 10);

	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	buf->size = out - buf->data;
}

static inline void buf_svarint(struct buf *buf, int64_t value)
{
	buf_varint(buf, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

/* A length, then the bytes. */
static inline void buf_blob(struct buf *buf, struct bytes bytes)
{
	buf_varint(buf, bytes.size);
	buf_put(buf, bytes.data, bytes.size);
}
