#include "format/base/buf.h"

#include <endian.h>
#include <stdio.h>

static const char hex_digits[] = "0123456789abcdef";

void buf_deinit(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

void buf_grow(struct buf *buf, size_t more)
{
	if (more > SIZE_MAX / 2 - buf->size)
		mem_exhausted();
	buf->capacity = MAX(MAX(buf->size + more, buf->capacity * 2), 64);
	buf->data = mem_resize(buf->data, buf->capacity, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;

		va_start(args, format);
		int length = vsnprintf((char *)buf_room(buf, room), room, format, args);
		va_end(args);
		if (length < 0)
			mem_exhausted();
		if ((size_t)length < room) {
			buf->size += length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void buf_repeat(struct buf *buf, uint8_t byte, size_t count)
{
	memset(buf_room(buf, count), byte, count);
	buf->size += count;
}

void buf_decimal_padded(struct buf *buf, uint64_t value, unsigned width, char fill)
{
	char digits[20];
	size_t count = 0;

	do
		digits[sizeof(digits) - ++count] = '0' + value % 10;
	while (value /= 10);
	if (width > count)
		buf_repeat(buf, fill, width - count);
	buf_put(buf, digits + sizeof(digits) - count, count);
}

void buf_decimal(struct buf *buf, uint64_t value)
{
	buf_decimal_padded(buf, value, 0, ' ');
}

void buf_signed(struct buf *buf, int64_t value)
{
	if (value < 0)
		buf_putc(buf, '-');
	buf_decimal(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buf_hex(struct buf *buf, uint64_t value)
{
	unsigned count = (64 - __builtin_clzll(value | 1) + 3) / 4;
	uint8_t *out = buf_room(buf, count);

	buf->size += count;
	for (; count; value >>= 4)
		out[--count] = hex_digits[value & 15];
}

void buf_hex_bytes(struct buf *buf, struct bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		buf_putc(buf, hex_digits[bytes.data[i] >> 4]);
		buf_putc(buf, hex_digits[bytes.data[i] & 15]);
	}
}

void buf_le(struct buf *buf, uint64_t value, size_t size)
{
	uint64_t little = htole64(value);

	buf_put(buf, &little, MIN(size, sizeof(little)));
}
