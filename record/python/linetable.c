#include "record/python/linetable.h"

/* An entry starts with the only byte that has this bit, then a form and a length in code units. */
#define ENTRY_START 0x80

#define VARINT_MORE 0x40
#define VARINT_BITS 6

enum form {
	FORM_ONE_LINE = 10, /* to 12: the line rises by 0, 1 or 2 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
};

/* The low bit is the sign. */
static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
	uint64_t value = 0;

	for (unsigned shift = 0; at < end && shift < 32; shift += VARINT_BITS) {
		value |= (uint64_t)(*at % VARINT_MORE) << shift;
		if (!(*at++ & VARINT_MORE))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static int64_t line_change(const uint8_t *entry, const uint8_t *end)
{
	const unsigned form = *entry >> 3 & 15;

	if (form == FORM_NO_COLUMNS || form == FORM_LONG)
		return read_signed(entry + 1, end);
	return form > FORM_ONE_LINE && form < FORM_NO_COLUMNS ? form - FORM_ONE_LINE : 0;
}

struct lines {
	uint32_t found, last;
};

static struct lines scan(struct bytes table, uint32_t first_line, uint32_t instruction)
{
	struct lines lines = { first_line, first_line };
	int64_t line = first_line;
	uint64_t covered = 0;

	for (size_t i = 0; i < table.size && covered <= instruction; i++) {
		if (!(table.data[i] & ENTRY_START))
			continue;
		line += line_change(table.data + i, table.data + table.size);
		covered += (table.data[i] & 7) + 1;
		if (line >= first_line && line <= INT32_MAX)
			lines.found = line;
		lines.last = MAX(lines.last, lines.found);
	}
	return lines;
}

uint32_t linetable_find(struct bytes table, uint32_t first_line, uint32_t instruction)
{
	return scan(table, first_line, instruction).found;
}

uint32_t linetable_last(struct bytes table, uint32_t first_line)
{
	return scan(table, first_line, UINT32_MAX).last;
}
