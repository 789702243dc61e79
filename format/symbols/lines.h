/* Reading the text that kernels and JIT compilers write about their symbols. */
#pragma once

#include "format/base/cursor.h"

/* All before the next @separator, which is stepped over; or all that is left. */
static inline struct bytes cursor_until(struct cursor *in, char separator)
{
	const uint8_t *found = memchr(in->at, separator, cursor_left(in));
	struct bytes field = found ? cursor_take(in, found - in->at) : cursor_rest(in);

	cursor_take(in, !!found);
	return field;
}

/* As many digits as there are. None, or a number that is too large, is a failure. */
static inline uint64_t cursor_digits(struct cursor *in, unsigned base)
{
	const uint8_t *start = in->at;
	uint64_t value = 0;

	for (; cursor_left(in); in->at++) {
		unsigned digit = *in->at - '0', letter = (*in->at | 0x20) - 'a';

		if (digit > 9)
			digit = letter < 6 ? letter + 10 : base;
		if (digit >= base)
			break;
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value)) {
			cursor_fail(in, "a number is too large");
			return 0;
		}
	}
	if (in->at == start)
		cursor_fail(in, "a number is missing");
	return value;
}

static inline uint64_t cursor_decimal(struct cursor *in)
{
	return cursor_digits(in, 10);
}

/* With or without 0x. */
static inline uint64_t cursor_hex(struct cursor *in)
{
	if (cursor_left(in) > 2 && !memcmp(in->at, "0x", 2))
		cursor_take(in, 2);
	return cursor_digits(in, 16);
}
