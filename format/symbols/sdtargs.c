#include "format/symbols/sdtargs.h"

#include <ctype.h>

#include "format/symbols/arch.h"
#include "format/symbols/lines.h"
#include "format/symbols/operand.h"

struct size {
	uint64_t bytes;
	bool is_signed, is_float;
};

/* Steps over "-4@" or "8f@", if that is next. */
static bool take_size(struct cursor *in, struct size *size)
{
	struct cursor ahead = *in;
	struct size found = { .is_signed = operand_skip(&ahead, "-") };

	found.bytes = cursor_decimal(&ahead);
	found.is_float = operand_skip(&ahead, "f");
	if (!operand_skip(&ahead, "@"))
		return false;
	*in = ahead;
	*size = found;
	return true;
}

static struct sdt_operand parse_operand(struct bytes text, const struct arch *arch)
{
	const uint8_t word_size = arch ? arch->word_size : 8;
	struct cursor in = cursor_over(text);
	/* The first notes had no sizes, and every argument was a long. */
	struct size size = { .bytes = word_size, .is_signed = true };

	take_size(&in, &size);

	bool fits =
		size.bytes >= (size.is_float ? 4 : 1) && size.bytes <= 8 && powerof2(size.bytes);
	const struct sdt_operand unreadable = { .size = fits ? size.bytes : 8,
						.is_signed = size.is_signed,
						.is_float = size.is_float,
						.base = SDT_NO_REGISTER,
						.index = SDT_NO_REGISTER,
						.address_32bit = word_size == 4,
						.text = text };
	struct sdt_operand operand = unreadable;

	if (arch)
		arch->parse_operand(&in, &operand);
	operand_peek(&in);
	return fits && cursor_ok(&in) && !cursor_left(&in) ? operand : unreadable;
}

/* An operand may hold blanks, so where there are sizes only the next size ends it. */
static struct bytes take_argument(struct cursor *in)
{
	const uint8_t *start = in->at, *end;
	struct size size;
	bool sized = take_size(in, &size);

	for (int depth = 0;;) {
		for (; cursor_left(in) && !isblank(*in->at); cursor_take(in, 1))
			depth += (*in->at == '[') - (*in->at == ']');
		end = in->at;
		operand_peek(in);

		struct cursor ahead = *in;

		if (!cursor_left(in) || (sized ? take_size(&ahead, &size) : depth <= 0))
			return bytes_of(start, end - start);
	}
}

void sdt_args_parse(struct bytes text, uint16_t machine, struct sdt_args *args)
{
	struct cursor in = cursor_over(text);

	args->count = 0;
	while (operand_peek(&in) && args->count < SDT_MAX_ARGS)
		args->items[args->count++] =
			parse_operand(take_argument(&in), arch_by_machine(machine));
}
