#include "format/symbols/kallsyms.h"

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/symbols/lines.h"

#define READ_STEP (64 * KiB)
#define TEXT_MAX_SIZE (256 * MiB)

/* kallsyms gives no sizes. A symbol that no module bounds is believed this far at most. */
#define UNBOUNDED_MAX_SIZE (64 * KiB)

struct line {
	uint64_t address;
	char type;
	struct bytes name, owner; /* the owner is in brackets, or empty */
};

/* "ADDRESS TYPE NAME", and for a module "\t[OWNER]". */
static struct line line_parse(struct bytes text)
{
	struct cursor in = cursor_over(text);
	struct line line = { .address = cursor_hex(&in) };

	cursor_until(&in, ' ');
	line.type = cursor_u8(&in);
	cursor_until(&in, ' ');
	line.name = cursor_until(&in, '\t');
	line.owner = cursor_rest(&in);
	return line;
}

static bool is_code(const struct line *line)
{
	return line->type && strchr("tTwW", line->type);
}

static bool is_called(const struct line *line, const char *name)
{
	return bytes_equal(line->name, bytes_of_string(name));
}

static enum symbol_rank rank_of(const struct line *line)
{
	return line->type == 'T' ? RANK_GLOBAL : line->type == 't' ? RANK_LOCAL : RANK_WEAK;
}

/* Moves the whole lines of @rest that are about the kernel's own code to @text. */
static void take_lines(struct kallsyms *kallsyms)
{
	struct buf *rest = &kallsyms->rest;
	const uint8_t *end = memrchr(buf_string(rest), '\n', rest->size);
	struct cursor in = cursor_over(bytes_of(rest->data, end ? end + 1 - rest->data : 0));

	while (cursor_left(&in) && !kallsyms->whole) {
		struct bytes text = cursor_until(&in, '\n');
		struct line line = line_parse(text);

		if (!is_code(&line))
			continue;
		/* Hidden addresses are all zero. */
		if (line.owner.size || !line.address || line.address < kallsyms->last) {
			kallsyms->whole = true;
			break;
		}
		buf_put(&kallsyms->text, text.data, text.size + 1);
		kallsyms->last = line.address;
		kallsyms->whole = is_called(&line, "_etext");
	}
	rest->size -= cursor_offset(&in);
	memmove(rest->data, in.at, rest->size);
}

static bool read_more(struct kallsyms *kallsyms)
{
	struct buf *rest = &kallsyms->rest;

	if (kallsyms->whole)
		return false;

	ssize_t count = fd_read(kallsyms->fd, buf_room(rest, READ_STEP), READ_STEP);

	rest->size += MAX(count, 0);
	take_lines(kallsyms);
	if (count <= 0 || rest->size > READ_STEP || kallsyms->text.size > TEXT_MAX_SIZE)
		kallsyms->whole = true;
	return true;
}

/* The start of the line that holds byte @at. */
static size_t line_start(const struct buf *text, size_t at)
{
	const uint8_t *newline = memrchr(text->data, '\n', at);

	return newline ? (size_t)(newline + 1 - text->data) : 0;
}

/* Parses the line that starts at *@at, and steps over it. */
static struct line line_next(const struct buf *text, size_t *at)
{
	struct cursor in = cursor_over(bytes_of(text->data + *at, text->size - *at));
	struct line line = line_parse(cursor_until(&in, '\n'));

	*at += cursor_offset(&in);
	return line;
}

static size_t first_line_above(const struct buf *text, uint64_t address)
{
	size_t low = 0, high = text->size;

	while (low < high) {
		size_t start = line_start(text, low + (high - low) / 2), end = start;

		if (line_next(text, &end).address <= address)
			low = end;
		else
			high = start;
	}
	return low;
}

/* The linker's markers, such as __sched_text_start, share their addresses with functions. */
static int merit(const struct line *line)
{
	bool marker = memmem(line->name.data, line->name.size, "_text_", 6) ||
		      is_called(line, "_stext") || is_called(line, "_text");

	return marker ? -1 : (int)rank_of(line);
}

bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct symtab_entry *entry)
{
	while (kallsyms->last <= address)
		if (!read_more(kallsyms))
			return false;

	const struct buf *text = &kallsyms->text;
	size_t above = first_line_above(text, address), at = above;
	uint64_t end = line_next(text, &at).address;
	struct line best = { 0 };

	for (size_t start = above; start;) {
		at = start = line_start(text, start - 1);

		struct line alias = line_next(text, &at);

		if (alias.address < best.address)
			break;
		if (!best.address || merit(&alias) > merit(&best))
			best = alias;
	}
	if (!best.address)
		return false;

	const char *name = map_get_pointer(&kallsyms->name_at, best.address);

	name = name ?: arena_string(&kallsyms->names, best.name);
	map_put_pointer(&kallsyms->name_at, best.address, name);
	*entry = (struct symtab_entry){ .start = best.address,
					.size = end - best.address,
					.name = name };
	return true;
}

uint64_t kallsyms_address_of(struct kallsyms *kallsyms, const char *name)
{
	size_t at = 0;

	do {
		while (at < kallsyms->text.size) {
			struct line line = line_next(&kallsyms->text, &at);

			if (is_called(&line, name))
				return line.address;
		}
	} while (read_more(kallsyms));
	return 0;
}

static struct line last_line(const struct buf *text)
{
	size_t at = text->size ? line_start(text, text->size - 1) : 0;

	return text->size ? line_next(text, &at) : (struct line){ 0 };
}

bool kallsyms_read_all(struct kallsyms *kallsyms)
{
	while (read_more(kallsyms))
		continue;

	const struct line last = last_line(&kallsyms->text);

	return is_called(&last, "_etext");
}

bool kallsyms_adopt(struct kallsyms *kallsyms, struct buf *text)
{
	const struct buf own = kallsyms->text;

	if (!own.size || text->size < own.size || memcmp(text->data, own.data, own.size) != 0)
		return false;
	kallsyms->text = *text;
	kallsyms->last = last_line(text).address;
	kallsyms->whole = true;
	*text = own;
	return true;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	fd_close(&kallsyms->fd);
	buf_deinit(&kallsyms->text);
	buf_deinit(&kallsyms->rest);
	arena_deinit(&kallsyms->names);
	map_deinit(&kallsyms->name_at);
}

static struct kernel_part *part_called(struct kernel_parts *parts, struct bytes name)
{
	vec_for_each(part, parts)
		if (bytes_equal(bytes_of_string(part->name), name))
			return part;
	vec_push(parts, (struct kernel_part){ .name = mem_strndup((char *)name.data, name.size) });
	return &vec_last(parts);
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS" */
static void parse_modules(struct kernel_parts *parts, struct bytes modules)
{
	for (struct cursor in = cursor_over(modules); cursor_left(&in);) {
		struct cursor line = cursor_over(cursor_until(&in, '\n'));
		struct bytes name = cursor_until(&line, ' ');
		uint64_t size = cursor_decimal(&line);

		for (int i = 0; i < 4; i++)
			cursor_until(&line, ' ');

		uint64_t start = cursor_hex(&line);

		if (start)
			vec_push(parts,
				 (struct kernel_part){
					 .name = mem_printf("[%.*s]", (int)name.size, name.data),
					 .start = start,
					 .end = add_saturating(start, size) });
	}
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct line *)a)->address, ((const struct line *)b)->address);
}

void kernel_parts_parse(struct kernel_parts *parts, struct bytes kallsyms, struct bytes modules)
{
	VEC(struct line) lines = { 0 };
	struct kernel_part *part = NULL;
	uint64_t next = UINT64_MAX;

	parse_modules(parts, modules);
	for (struct cursor in = cursor_over(kallsyms); cursor_left(&in);) {
		struct line line = line_parse(cursor_until(&in, '\n'));

		if (line.owner.size && line.address)
			vec_push(&lines, line);
	}
	vec_sort(&lines, compare_lines);
	for (size_t i = lines.count; i--;) {
		const struct line *line = &lines.items[i];

		if (i + 1 < lines.count && line[1].address != line->address)
			next = line[1].address;
		if (!is_code(line))
			continue;
		if (!part || !bytes_equal(bytes_of_string(part->name), line->owner))
			part = part_called(parts, line->owner);

		bool bounded = line->address >= part->start && line->address < part->end;
		uint64_t most = bounded ? part->end - line->address : UNBOUNDED_MAX_SIZE;

		symtab_add(&part->symbols, line->address, MIN(next - line->address, most),
			   line->name, rank_of(line));
	}
	vec_for_each(each, parts)
		symtab_finish(&each->symbols);
	vec_deinit(&lines);
}

void kernel_parts_deinit(struct kernel_parts *parts)
{
	vec_for_each(part, parts) {
		free(part->name);
		symtab_deinit(&part->symbols);
	}
	vec_deinit(parts);
}
