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

static unsigned count_digits(uint64_t value)
{
	static const uint64_t powers[] = { 1,	 1e1,  1e2,  1e3,  1e4,	 1e5,  1e6,
					   1e7,	 1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
					   1e14, 1e15, 1e16, 1e17, 1e18, 1e19 };
	/* 1233 / 4096 is just under log10(2), so the estimate is right or one short. */
	unsigned estimate = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return estimate + ((value | 1) >= powers[estimate]);
}

void buf_decimal_padded(struct buf *buf, uint64_t value, unsigned width, char fill)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	unsigned count = count_digits(value), size = MAX(count, width);
	uint8_t *start = buf_room(buf, size), *at = start + size;

	buf->size += size;
	if (size > count)
		memset(start, fill, size - count);
	for (; value >= 100; value /= 100)
		memcpy(at -= 2, pairs + 2 * (value % 100), 2);
	if (value >= 10)
		memcpy(at - 2, pairs + 2 * value, 2);
	else
		at[-1] = '0' + value;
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

/* All eight digits of @value at once, one in each byte of a word. */
static void put_eight_hex(uint8_t *out, uint32_t value)
{
	const uint64_t each = UINT64_C(0x0101010101010101);
	uint64_t word = value;

	word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
	word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word << 4) & 15 * each;

	uint64_t is_letter = (word + 6 * each) >> 4 & each;

	word = htobe64(word + '0' * each + ('a' - '9' - 1) * is_letter);
	memcpy(out, &word, sizeof(word));
}

void buf_hex(struct buf *buf, uint64_t value)
{
	unsigned count = (64 - __builtin_clzll(value | 1) + 3) / 4;
	uint8_t *out = buf_room(buf, 16);

	buf->size += count;
	value <<= 64 - 4 * count;
	put_eight_hex(out, value >> 32);
	if (count > 8)
		put_eight_hex(out + 8, value);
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
