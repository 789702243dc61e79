#include "format/base/text.h"

#define NOT_UTF8 UINT32_MAX
#define BYTE_ESCAPE_BASE 0xf700

/* Decodes the character at the start of @text, which is not empty, and returns its length. */
static size_t decode_utf8(const uint8_t *text, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	*code = text[0] < 0x80 ? text[0] : NOT_UTF8;
	if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
		return 1;

	uint32_t value = text[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*code = value;
	return length;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Copies the ordinary ASCII from @at on, which is nearly all text, and returns where it ends. */
static size_t copy_ascii(struct buf *out, struct bytes text, size_t at, bool json)
{
	size_t end = at;

	while (end < text.size && text.data[end] >= 0x20 && text.data[end] < 0x7f &&
	       !(json && (text.data[end] == '"' || text.data[end] == '\\')))
		end++;
	if (end > at)
		buf_put(out, text.data + at, end - at);
	return end;
}

static const char *short_escape(uint32_t code)
{
	return code == '\n' ? "\\n" : code == '\t' ? "\\t" : code == '\r' ? "\\r" : NULL;
}

void text_plain(struct buf *out, struct bytes text)
{
	for (size_t at = 0; (at = copy_ascii(out, text, at, false)) < text.size;) {
		uint32_t code;
		size_t length = decode_utf8(text.data + at, text.size - at, &code);

		if (short_escape(code))
			buf_puts(out, short_escape(code));
		else if (code == NOT_UTF8 || is_control(code))
			for (size_t i = 0; i < length; i++)
				buf_printf(out, "\\x%02x", text.data[at + i]);
		else
			buf_put(out, text.data + at, length);
		at += length;
	}
}

/* wcwidth() would make output depend on the locale, so the main ranges are spelled out. */
static size_t columns_of(uint32_t code)
{
	static const struct {
		uint32_t first, last, columns;
	} ranges[] = {
		{ 0x300, 0x36f, 0 },	 { 0x1100, 0x115f, 2 }, { 0x200b, 0x200d, 0 },
		{ 0x2e80, 0xa4cf, 2 },	 { 0xac00, 0xd7a3, 2 }, { 0xf900, 0xfaff, 2 },
		{ 0xfe00, 0xfe0f, 0 },	 { 0xff01, 0xff60, 2 }, { 0x1f300, 0x1faff, 2 },
		{ 0x20000, 0x3fffd, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && code >= ranges[i].first; i++)
		if (code <= ranges[i].last)
			return ranges[i].columns;
	return 1;
}

size_t text_width(struct bytes plain)
{
	size_t width = 0;

	for (size_t at = 0; at < plain.size;) {
		uint32_t code;

		if (likely(plain.data[at] < 0x80)) {
			at++;
			width++;
			continue;
		}
		at += decode_utf8(plain.data + at, plain.size - at, &code);
		width += columns_of(code);
	}
	return width;
}

static void json_escape(struct buf *out, uint32_t code)
{
	uint8_t pair[] = { code >> 8, code };

	buf_puts(out, "\\u");
	buf_hex_bytes(out, bytes_of(pair, sizeof(pair)));
}

void text_json(struct buf *out, struct bytes text)
{
	buf_putc(out, '"');
	for (size_t at = 0; (at = copy_ascii(out, text, at, true)) < text.size;) {
		uint32_t code;
		size_t length = decode_utf8(text.data + at, text.size - at, &code);

		if (code == '"' || code == '\\') {
			buf_putc(out, '\\');
			buf_putc(out, code);
		} else if (short_escape(code)) {
			buf_puts(out, short_escape(code));
		} else if (code == NOT_UTF8 || (code & ~0x7fU) == BYTE_ESCAPE_BASE + 0x80) {
			for (size_t i = 0; i < length; i++)
				json_escape(out, BYTE_ESCAPE_BASE + text.data[at + i]);
		} else if (is_control(code)) {
			json_escape(out, code);
		} else {
			buf_put(out, text.data + at, length);
		}
		at += length;
	}
	buf_putc(out, '"');
}

void text_csv(struct buf *out, struct bytes text)
{
	AUTO_BUF struct buf scratch = { 0 };

	text_plain(&scratch, text);

	const char *plain = buf_string(&scratch);
	char first = plain[strspn(plain, " ")];
	bool quoted = strpbrk(plain, ",;\"");

	buf_puts(out, quoted ? "\"" : "");
	if (first && strchr("=+-@", first))
		buf_putc(out, '\'');
	for (; *plain; plain++)
		buf_repeat(out, *plain, *plain == '"' ? 2 : 1);
	buf_puts(out, quoted ? "\"" : "");
}

/* Plain text, with entities for the characters of @entities and \ before those of @escaped. */
static void text_markup(struct buf *out, struct bytes text, const char *entities,
			const char *escaped)
{
	AUTO_BUF struct buf scratch = { 0 };

	text_plain(&scratch, text);
	for (const char *plain = buf_string(&scratch); *plain; plain++) {
		if (!strchr(entities, *plain)) {
			buf_puts(out, strchr(escaped, *plain) ? "\\" : "");
			buf_putc(out, *plain);
		} else if (*plain == '<' || *plain == '>') {
			buf_puts(out, *plain == '<' ? "&lt;" : "&gt;");
		} else if (*plain == '&') {
			buf_puts(out, "&amp;");
		} else {
			buf_printf(out, "&#%d;", *plain);
		}
	}
}

void text_html(struct buf *out, struct bytes text)
{
	text_markup(out, text, "<>&\"'", "");
}

void text_markdown(struct buf *out, struct bytes text)
{
	text_markup(out, text, "<>&", "\\`*_[]|~$#!");
}

void text_quoted(struct buf *out, struct bytes string)
{
	size_t start = 0;

	buf_putc(out, '"');
	for (size_t i = 0; i < string.size; i++) {
		if (string.data[i] != '"' && string.data[i] != '\\')
			continue;
		text_plain(out, bytes_of(string.data + start, i - start));
		buf_putc(out, '\\');
		buf_putc(out, string.data[i]);
		start = i + 1;
	}
	text_plain(out, bytes_of(string.data + start, string.size - start));
	buf_putc(out, '"');
}

void text_duration(struct buf *out, uint64_t time)
{
	if (time < NSEC_PER_USEC)
		buf_printf(out, "%uns", (unsigned)time);
	else if (time < NSEC_PER_MSEC)
		buf_printf(out, "%.3fus", (double)time / NSEC_PER_USEC);
	else if (time < NSEC_PER_SEC)
		buf_printf(out, "%.3fms", (double)time / NSEC_PER_MSEC);
	else
		buf_printf(out, "%.3fs", (double)time / NSEC_PER_SEC);
}

void text_size(struct buf *out, uint64_t size)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	double scaled = (double)size / 1024;
	size_t unit = 0;

	if (size < 1024) {
		buf_printf(out, "%u B", (unsigned)size);
		return;
	}
	for (; scaled >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		scaled /= 1024;
	buf_printf(out, "%.1f %s", scaled, units[unit]);
}

void text_seconds(struct buf *out, uint64_t time, unsigned decimals)
{
	buf_decimal(out, time / NSEC_PER_SEC);
	buf_putc(out, '.');
	buf_decimal_padded(out, time % NSEC_PER_SEC, 9, '0');
	out->size -= 9 - decimals;
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	AUTO_FREE size_t *row = mem_zalloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}
