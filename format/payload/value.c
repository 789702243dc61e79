#include "format/payload/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "format/base/parse.h"

void real_print(struct buf *out, double real, bool single)
{
	char text[48];

	if (isnan(real)) {
		buf_puts(out, "nan");
		return;
	}
	for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if ((single ? strtof(text, NULL) : strtod(text, NULL)) == real)
			break;
	}
	buf_puts(out, text);
}

void value_print_number(struct buf *out, const struct value *value)
{
	switch (value->type) {
	case VALUE_SIGNED:
		buf_signed(out, value->number);
		break;
	case VALUE_ADDRESS:
		buf_puts(out, "0x");
		buf_hex(out, value->number);
		break;
	case VALUE_REAL:
		real_print(out, value->real, false);
		break;
	default:
		buf_decimal(out, value->number);
	}
}

bool path_word_is_index(const char *word, uint64_t *index)
{
	return word && parse_unsigned(word, index);
}

const char *identifier_get(struct cursor *in)
{
	const char *name = cursor_cstring(in);
	size_t length =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	if (!length || name[length] || length > IDENTIFIER_MAX_SIZE)
		cursor_fail(in, "a name is not an identifier of at most 128 bytes");
	return name;
}
