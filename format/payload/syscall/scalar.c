#include "format/payload/syscall/scalar.h"

#include <math.h>

#include "format/base/text.h"
#include "format/payload/value.h"

uint64_t number_extend(const struct shape *shape, uint64_t value)
{
	unsigned spare = 64 - 8 * shape->size;

	value <<= spare;
	if (shape->form == FORM_ID && value != UINT64_MAX << spare)
		return value >> spare;
	return shape_is_signed(shape) ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}

double number_real(const struct shape *shape, uint64_t value)
{
	const union {
		uint64_t bits;
		float single;
		double wide;
	} real = { value };

	return shape->size == sizeof(float) ? real.single : real.wide;
}

/* JSON has no numbers for "nan" and "inf". */
static void put_real(struct buf *out, const struct shape *shape, uint64_t value, bool json)
{
	double real = number_real(shape, value);
	const char *quote = json && !isfinite(real) ? "\"" : "";

	buf_puts(out, quote);
	real_print(out, real, shape->size == sizeof(float));
	buf_puts(out, quote);
}

void address_print(struct buf *out, uint64_t address, bool json)
{
	if (!address && !json) {
		buf_puts(out, "NULL");
		return;
	}
	buf_puts(out, json ? "\"0x" : "0x");
	buf_hex(out, address);
	if (json)
		buf_putc(out, '"');
}

/* Direction, type, number and size, as the macro that makes a command takes them. */
static void put_ioctl(struct buf *out, uint32_t command)
{
	static const char *const directions[] = { "_IOC_NONE", "_IOC_WRITE", "_IOC_READ",
						  "_IOC_READ|_IOC_WRITE" };

	buf_printf(out, "_IOC(%s, %#x, %#x, %#x)", directions[command >> 30], command >> 8 & 0xff,
		   command & 0xff, command >> 16 & 0x3fff);
}

static void put_plain(struct buf *out, const struct shape *shape, uint64_t value)
{
	if (shape->form == FORM_IOCTL)
		put_ioctl(out, value);
	else if (shape_is_signed(shape))
		buf_signed(out, number_extend(shape, value));
	else if (shape->style == STYLE_ADDRESS || (shape->style == STYLE_HEX && value))
		address_print(out, value, false);
	else if (shape->style == STYLE_OCTAL)
		buf_printf(out, "%#03llo", (unsigned long long)value);
	else
		buf_decimal(out, value);
}

static void put_named(struct buf *out, const struct shape *shape, uint64_t value)
{
	uint64_t all = low_bits(UINT64_MAX, 8 * shape->size), named = 0;

	value &= all;
	for (const struct constant *constant = shape->constants;
	     constant < shape->constants + shape->count && (!named || value & ~named); constant++) {
		uint64_t mask = constant->mask & all;

		if (!mask || mask & named || (value ^ constant->value) & mask)
			continue;
		if (named)
			buf_putc(out, '|');
		buf_puts(out, constant->name);
		named |= mask;
	}
	if (named && !(value & ~named))
		return;
	if (named)
		buf_putc(out, '|');
	put_plain(out, shape, value & ~named);
}

static void put_wait_status(struct buf *out, const struct shape *signals, uint32_t status)
{
	uint32_t low = status & 0x7f, high = status >> 8 & 0xff;

	if (status == 0xffff) {
		buf_puts(out, "continued");
	} else if (!low) {
		buf_printf(out, "exited with %u", high);
	} else {
		buf_puts(out, low == 0x7f ? "stopped by " : "killed by ");
		put_named(out, signals, low == 0x7f ? high : low);
		if (status & 0x80)
			buf_puts(out, ", core dumped");
	}
	if (status >> 16)
		buf_printf(out, ", event %u", status >> 16);
}

void number_text(struct buf *out, const struct shape *shape, uint64_t value)
{
	if (shape->style == STYLE_WAIT_STATUS)
		put_wait_status(out, shape, value);
	else if (shape->style == STYLE_REAL)
		put_real(out, shape, value, false);
	else if (shape->count)
		put_named(out, shape, value);
	else
		put_plain(out, shape, number_extend(shape, value));
}

void number_json(struct buf *out, const struct shape *shape, uint64_t value)
{
	value = number_extend(shape, value);
	if (shape->style == STYLE_ADDRESS)
		address_print(out, value, true);
	else if (shape->style == STYLE_REAL)
		put_real(out, shape, value, true);
	else if (shape_is_signed(shape))
		buf_signed(out, value);
	else
		buf_decimal(out, value);
}

bool number_zero_matters(const struct shape *shape)
{
	for (uint32_t i = 0; i < shape->count; i++)
		if (!shape->constants[i].value)
			return true;
	return shape->style == STYLE_DESCRIPTOR;
}

/* Appends the non-ASCII bytes at the start of @text, if a terminal can be trusted with them all. */
static size_t pass_utf8(struct buf *out, struct bytes text, size_t *unsafe)
{
	size_t length = 0, before = out->size;

	while (length < text.size && text.data[length] >= 0x80)
		length++;
	text_plain(out, bytes_of(text.data, length));
	if (out->size - before == length)
		return length;
	out->size = before;
	*unsafe = length;
	return 0;
}

/* An octal escape has three digits only where a digit follows it. */
static void put_escape(struct buf *out, uint8_t byte, bool digit_follows)
{
	static const char letters[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};

	buf_putc(out, '\\');
	if (byte < sizeof(letters) && letters[byte]) {
		buf_putc(out, letters[byte]);
		return;
	}
	for (int shift = 6; shift >= 0; shift -= 3)
		if (digit_follows || !shift || byte >> shift)
			buf_putc(out, '0' + (byte >> shift & 7));
}

void string_quote(struct buf *out, struct bytes bytes, enum quoting quoting)
{
	uint8_t open = quoting == QUOTE_PATH ? '<' : '"', close = quoting == QUOTE_PATH ? '>' : '"';
	size_t unsafe = 0; /* non-ASCII bytes ahead that are known to need escapes */

	buf_putc(out, open);
	for (size_t i = 0; i < bytes.size;) {
		uint8_t byte = bytes.data[i];
		size_t passed = 0;

		if (byte >= 0x80 && quoting != QUOTE_BYTES && !unsafe)
			passed = pass_utf8(out, bytes_of(bytes.data + i, bytes.size - i), &unsafe);
		i += passed ?: 1;
		if (passed)
			continue;
		unsafe -= !!unsafe;
		if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != open && byte != close)
			buf_putc(out, byte);
		else
			put_escape(out, byte,
				   i < bytes.size && bytes.data[i] >= '0' && bytes.data[i] <= '9');
	}
	buf_putc(out, close);
}
