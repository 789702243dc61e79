#include "format/symbols/sdtargs.h"

#include <ctype.h>
#include <elf.h>

#include "format/symbols/lines.h"

/* An operand that is not understood simply fails its cursor; nobody asks why. */
static void reject(struct cursor *in)
{
	cursor_fail(in, "unsupported operand");
}

/* The next character that is not a blank, or 0. */
static int peek(struct cursor *in)
{
	while (cursor_left(in) && isblank(*in->at))
		cursor_take(in, 1);
	return cursor_left(in) ? *in->at : 0;
}

static bool skip(struct cursor *in, const char *text)
{
	size_t size = strlen(text);

	if (!peek(in) || size > cursor_left(in) || memcmp(in->at, text, size) != 0)
		return false;
	cursor_take(in, size);
	return true;
}

static void expect(struct cursor *in, const char *text)
{
	if (!skip(in, text))
		reject(in);
}

static bool starts_word(int c)
{
	return isalpha(c) || c == '_' || c == '.' || c >= 0x80;
}

static struct bytes take_word(struct cursor *in)
{
	size_t size = 0;

	peek(in);
	while (size < cursor_left(in) &&
	       (starts_word(in->at[size]) || isdigit(in->at[size]) || in->at[size] == '$'))
		size++;
	return cursor_take(in, size);
}

static bool word_is(struct bytes word, const char *text)
{
	return bytes_equal(word, bytes_of_string(text));
}

static uint64_t take_number(struct cursor *in)
{
	if (skip(in, "0x"))
		return cursor_digits(in, 16);
	return cursor_digits(in, peek(in) == '0' ? 8 : 10);
}

/* Numbers and at most one symbol, joined by signs. */
static void take_sum(struct cursor *in, struct sdt_operand *operand)
{
	do {
		skip(in, "+");

		bool negative = skip(in, "-");

		if (!starts_word(peek(in))) {
			uint64_t number = take_number(in);

			operand->offset = (uint64_t)operand->offset + (negative ? -number : number);
		} else if (negative || operand->symbol.size) {
			reject(in);
		} else {
			operand->symbol = take_word(in);
			if (skip(in, "@tpoff") || skip(in, "@TPOFF"))
				operand->symbol_use = SDT_SYMBOL_IN_THREAD;
		}
	} while (peek(in) == '+' || peek(in) == '-');
}

struct reg {
	uint8_t number, size, shift;
};

/* "PREFIX0" to "PREFIXlast"; @suffix is whatever follows the digits. */
static bool parse_numbered(struct bytes word, uint8_t prefix, unsigned last, uint8_t *number,
			   struct bytes *suffix)
{
	struct cursor in = cursor_over(word);
	bool matches = cursor_u8(&in) == prefix;
	uint64_t value = cursor_decimal(&in);

	*number = value;
	*suffix = cursor_rest(&in);
	return matches && cursor_ok(&in) && value <= last;
}

/* x86, in AT&T syntax. */

static struct reg x86_register(struct cursor *in)
{
	static const char *const names[][5] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
		{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
		{ "rbp", "ebp", "bp", "bpl" },	    { "rsp", "esp", "sp", "spl" },
	};
	static const char *const suffixes[] = { "", "d", "w", "b" };
	struct bytes suffix;
	uint8_t number;

	expect(in, "%");

	struct bytes word = take_word(in);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (size_t form = 0; form < ARRAY_SIZE(names[i]) && names[i][form]; form++)
			if (word_is(word, names[i][form]))
				return (struct reg){ i, MAX(8 >> form, 1), form == 4 ? 8 : 0 };
	if (parse_numbered(word, 'r', 15, &number, &suffix) && number >= 8)
		for (size_t form = 0; form < ARRAY_SIZE(suffixes); form++)
			if (word_is(suffix, suffixes[form]))
				return (struct reg){ number, 8 >> form, 0 };
	reject(in);
	return (struct reg){ SDT_NO_REGISTER, 8, 0 };
}

static uint8_t x86_address_register(struct cursor *in, struct sdt_operand *operand)
{
	struct reg reg = x86_register(in);

	if (reg.size < 4)
		reject(in);
	operand->address_32bit |= reg.size == 4;
	return reg.number;
}

/* What follows the bracket of "(BASE,INDEX,SCALE)". */
static void x86_address(struct cursor *in, struct sdt_operand *operand)
{
	if (skip(in, "%rip")) {
		/* A bare number would count from an instruction that was never emitted. */
		if (!operand->symbol.size)
			reject(in);
	} else if (peek(in) != ',') {
		operand->base = x86_address_register(in, operand);
	}
	if (skip(in, ",")) {
		operand->index = x86_address_register(in, operand);

		uint64_t scale = skip(in, ",") ? take_number(in) : 1;

		if (scale && scale <= 8 && powerof2(scale))
			operand->index_shift = __builtin_ctz(scale);
		else
			reject(in);
	}
	expect(in, ")");
}

static void x86_operand(struct cursor *in, struct sdt_operand *operand)
{
	operand->kind = SDT_VALUE;
	if (skip(in, "$")) {
		take_sum(in, operand);
		return;
	}
	operand->from_thread = skip(in, "%fs:");
	if (!operand->from_thread && peek(in) == '%') {
		struct reg reg = x86_register(in);

		operand->base = reg.number;
		operand->base_shift = reg.shift;
		/* On i386 the other half of a long long is in a register that is not named. */
		if (reg.size < operand->size && (operand->address_32bit || operand->is_float))
			reject(in);
		else
			operand->size = MIN(operand->size, reg.size);
		return;
	}
	operand->kind = SDT_MEMORY;
	if (peek(in) != '(')
		take_sum(in, operand);
	if (skip(in, "("))
		x86_address(in, operand);
}

/* aarch64. */

static struct reg arm_register(struct cursor *in)
{
	struct bytes word = take_word(in), suffix;
	uint8_t number;

	if (word_is(word, "sp"))
		return (struct reg){ 31, 8, 0 };
	if (word_is(word, "xzr") || word_is(word, "wzr"))
		return (struct reg){ SDT_NO_REGISTER, 8, 0 };
	if (parse_numbered(word, 'x', 30, &number, &suffix) && !suffix.size)
		return (struct reg){ number, 8, 0 };
	if (parse_numbered(word, 'w', 30, &number, &suffix) && !suffix.size)
		return (struct reg){ number, 4, 0 };
	reject(in);
	return (struct reg){ SDT_NO_REGISTER, 8, 0 };
}

/* "x1", "x1, lsl 3", "w1, sxtw #2" */
static void arm_index(struct cursor *in, struct sdt_operand *operand)
{
	struct reg reg = arm_register(in);

	operand->index = reg.number;
	operand->index_32bit = reg.size == 4;
	if (!skip(in, ","))
		return;
	operand->index_signed = skip(in, "sxtw");
	if (operand->index_signed || skip(in, "uxtw"))
		operand->index_32bit = true;
	else if (!skip(in, "sxtx"))
		expect(in, "lsl");
	skip(in, "#");

	uint64_t shift = peek(in) == ']' ? 0 : take_number(in);

	if (shift > 4)
		reject(in);
	operand->index_shift = shift;
}

static void arm_operand(struct cursor *in, struct sdt_operand *operand)
{
	if (!skip(in, "[")) {
		operand->kind = SDT_VALUE;
		if (!skip(in, "#") && starts_word(peek(in)))
			operand->base = arm_register(in).number;
		else
			take_sum(in, operand);
		return;
	}
	operand->kind = SDT_MEMORY;
	operand->base = arm_register(in).number;
	if (skip(in, ",")) {
		skip(in, "#");
		if (skip(in, ":lo12:")) {
			operand->symbol_use = SDT_SYMBOL_LOW_BITS;
			take_sum(in, operand);
		} else if (starts_word(peek(in))) {
			arm_index(in, operand);
		} else {
			take_sum(in, operand);
		}
	}
	expect(in, "]");
}

struct size {
	uint64_t bytes;
	bool is_signed, is_float;
};

/* Steps over "-4@" or "8f@", if that is next. */
static bool take_size(struct cursor *in, struct size *size)
{
	struct cursor ahead = *in;
	struct size found = { .is_signed = skip(&ahead, "-") };

	found.bytes = cursor_decimal(&ahead);
	found.is_float = skip(&ahead, "f");
	if (!skip(&ahead, "@"))
		return false;
	*in = ahead;
	*size = found;
	return true;
}

static struct sdt_operand parse_operand(struct bytes text, uint16_t machine)
{
	struct cursor in = cursor_over(text);
	/* The first notes had no sizes, and every argument was a long. */
	struct size size = { .bytes = machine == EM_386 ? 4 : 8, .is_signed = true };

	take_size(&in, &size);

	bool fits =
		size.bytes >= (size.is_float ? 4 : 1) && size.bytes <= 8 && powerof2(size.bytes);
	const struct sdt_operand unreadable = { .size = fits ? size.bytes : 8,
						.is_signed = size.is_signed,
						.is_float = size.is_float,
						.base = SDT_NO_REGISTER,
						.index = SDT_NO_REGISTER,
						.address_32bit = machine == EM_386,
						.text = text };
	struct sdt_operand operand = unreadable;

	if (machine == EM_X86_64 || machine == EM_386)
		x86_operand(&in, &operand);
	else if (machine == EM_AARCH64)
		arm_operand(&in, &operand);
	peek(&in);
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
		peek(in);

		struct cursor ahead = *in;

		if (!cursor_left(in) || (sized ? take_size(&ahead, &size) : depth <= 0))
			return bytes_of(start, end - start);
	}
}

void sdt_args_parse(struct bytes text, uint16_t machine, struct sdt_args *args)
{
	struct cursor in = cursor_over(text);

	args->count = 0;
	while (peek(&in) && args->count < SDT_MAX_ARGS)
		args->items[args->count++] = parse_operand(take_argument(&in), machine);
}
