#include "format/symbols/operand.h"

#include <ctype.h>

#include "format/symbols/lines.h"

void operand_reject(struct cursor *in)
{
	cursor_fail(in, "unsupported operand");
}

int operand_peek(struct cursor *in)
{
	while (cursor_left(in) && isblank(*in->at))
		cursor_take(in, 1);
	return cursor_left(in) ? *in->at : 0;
}

bool operand_skip(struct cursor *in, const char *text)
{
	size_t size = strlen(text);

	if (!operand_peek(in) || size > cursor_left(in) || memcmp(in->at, text, size) != 0)
		return false;
	cursor_take(in, size);
	return true;
}

void operand_expect(struct cursor *in, const char *text)
{
	if (!operand_skip(in, text))
		operand_reject(in);
}

bool operand_starts_word(int c)
{
	return isalpha(c) || c == '_' || c == '.' || c >= 0x80;
}

struct bytes operand_word(struct cursor *in)
{
	size_t size = 0;

	operand_peek(in);
	while (size < cursor_left(in) &&
	       (operand_starts_word(in->at[size]) || isdigit(in->at[size]) || in->at[size] == '$'))
		size++;
	return cursor_take(in, size);
}

bool operand_word_is(struct bytes word, const char *text)
{
	return bytes_equal(word, bytes_of_string(text));
}

uint64_t operand_number(struct cursor *in)
{
	if (operand_skip(in, "0x"))
		return cursor_digits(in, 16);
	return cursor_digits(in, operand_peek(in) == '0' ? 8 : 10);
}

void operand_sum(struct cursor *in, struct sdt_operand *operand)
{
	do {
		operand_skip(in, "+");

		bool negative = operand_skip(in, "-");

		if (!operand_starts_word(operand_peek(in))) {
			uint64_t number = operand_number(in);

			operand->offset = (uint64_t)operand->offset + (negative ? -number : number);
		} else if (negative || operand->symbol.size) {
			operand_reject(in);
		} else {
			operand->symbol = operand_word(in);
			if (operand_skip(in, "@tpoff") || operand_skip(in, "@TPOFF"))
				operand->symbol_use = SDT_SYMBOL_IN_THREAD;
		}
	} while (operand_peek(in) == '+' || operand_peek(in) == '-');
}

bool operand_numbered_register(struct bytes word, uint8_t prefix, unsigned last, uint8_t *number,
			       struct bytes *suffix)
{
	struct cursor in = cursor_over(word);
	bool matches = cursor_u8(&in) == prefix;
	uint64_t value = cursor_decimal(&in);

	*number = value;
	*suffix = cursor_rest(&in);
	return matches && cursor_ok(&in) && value <= last;
}
