#include "format/payload/tracepoint/conversion.h"

#include <ctype.h>

/* A width or a precision. NULL if it is too large, or a second star. */
static const char *parse_amount(struct conversion *conversion, const char *at,
				enum conversion_star which, int *amount)
{
	*amount = 0;
	if (*at == '*') {
		if (conversion->star)
			return NULL;
		conversion->star = which;
		return at + 1;
	}
	for (; isdigit((uint8_t)*at); at++) {
		*amount = *amount * 10 + (*at - '0');
		if (*amount > CONVERSION_MAX_WIDTH)
			return NULL;
	}
	return at;
}

static const char *parse_length(struct conversion *conversion, const char *at)
{
	static const struct {
		const char *name;
		uint8_t bits;
	} lengths[] = { { "hh", 8 }, { "h", 16 }, { "ll", 64 }, { "l", 64 },
			{ "L", 64 }, { "z", 64 }, { "Z", 64 } };

	conversion->unused_bits = 32;
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		if (starts_with(at, lengths[i].name)) {
			conversion->unused_bits = 64 - lengths[i].bits;
			return at + strlen(lengths[i].name);
		}
	}
	return at;
}

const char *conversion_parse(struct conversion *conversion, const char *at)
{
	*conversion = (struct conversion){ .precision = NO_PRECISION };
	for (; *at && strchr("-0#", *at); at++) {
		conversion->left_aligned |= *at == '-';
		conversion->zero_filled |= *at == '0';
		conversion->alternate |= *at == '#';
	}
	at = parse_amount(conversion, at, STAR_WIDTH, &conversion->width);
	if (at && *at == '.')
		at = parse_amount(conversion, at + 1, STAR_PRECISION, &conversion->precision);
	if (!at)
		return NULL;
	at = parse_length(conversion, at);
	conversion->letter = *at;
	return *at && strchr("cdiopsuxX", *at) ? at + 1 : NULL;
}

static void insert(struct buf *out, size_t at, uint8_t byte, size_t count)
{
	size_t moved = out->size - at;

	buf_room(out, count);
	memmove(out->data + at + count, out->data + at, moved);
	memset(out->data + at, byte, count);
	out->size += count;
}

void conversion_pad(const struct conversion *conversion, struct buf *out, size_t start)
{
	size_t size = out->size - start, width = conversion->width;

	if (size < width)
		insert(out, conversion->left_aligned ? out->size : start, ' ', width - size);
}

static void put_octal(struct buf *out, uint64_t value)
{
	if (value >= 8)
		put_octal(out, value / 8);
	buf_putc(out, '0' + value % 8);
}

/* Puts zeroes before the digits, which begin at @digits, and pads the number from @start on. */
static void fill_number(const struct conversion *conversion, struct buf *out, size_t start,
			size_t digits)
{
	if (!conversion->precision && out->data[digits] == '0')
		out->size = digits;

	int count = (int)(out->size - digits), zeroes = conversion->precision - count;

	if (conversion->zero_filled && !conversion->left_aligned &&
	    conversion->precision == NO_PRECISION)
		zeroes = conversion->width - (int)(out->size - start);
	if (conversion->letter == 'o' && conversion->alternate &&
	    (!count || out->data[digits] != '0'))
		zeroes = MAX(zeroes, 1);
	if (zeroes > 0)
		insert(out, digits, '0', zeroes);
	conversion_pad(conversion, out, start);
}

void conversion_put_number(const struct conversion *conversion, struct buf *out, uint64_t value)
{
	const uint64_t mask = UINT64_MAX >> conversion->unused_bits;
	size_t start = out->size, digits = start;

	value &= mask;
	switch (conversion->letter) {
	case 'x':
	case 'X':
		if (conversion->alternate && value)
			buf_puts(out, "0x");
		digits = out->size;
		buf_hex(out, value);
		for (size_t i = start; conversion->letter == 'X' && i < out->size; i++)
			out->data[i] = toupper(out->data[i]);
		break;
	case 'o':
		put_octal(out, value);
		break;
	default:
		if (value > mask / 2 && conversion->letter != 'u') {
			buf_putc(out, '-');
			value = -value & mask;
		}
		digits = out->size;
		buf_decimal(out, value);
	}
	if (conversion->width || conversion->precision != NO_PRECISION || conversion->alternate)
		fill_number(conversion, out, start, digits);
}
