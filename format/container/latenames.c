#include "format/container/latenames.h"

#define BODY_SIZE (256 * KiB)

static bool in_one_function(const struct late_name *a, const struct late_name *b)
{
	return a->key == b->key && a->start == b->start && a->size == b->size &&
	       !strcmp(a->name, b->name);
}

size_t late_names_encode(struct buf *out, const struct late_name *names, size_t count)
{
	AUTO_BUF struct buf body = { 0 };
	size_t done = 0;

	while (done < count && out->size < BODY_SIZE) {
		const struct late_name *first = &names[done];
		const char *file = "";

		body.size = 0;
		buf_varint(&body, first->key);
		buf_varint(&body, first->start);
		buf_varint(&body, first->size);
		name_put(&body, first->name);
		for (;
		     done < count && in_one_function(first, &names[done]) && body.size < BODY_SIZE;
		     done++) {
			const struct late_name *name = &names[done];

			buf_varint(&body, name->address - name->start);
			buf_varint(&body, name->file ? name->line : 0);
			if (!name->file || !name->line)
				continue;
			name_put(&body, strcmp(name->file, file) != 0 ? name->file : "");
			file = name->file;
		}
		record_put(out, RECORD_LATE_SYMBOL, buf_bytes(&body));
	}
	return done;
}

/* NULL for an empty name. */
static const char *read_text(struct late_names *table, struct cursor *in)
{
	const struct bytes text = name_get(in);

	return text.size ? intern_text(&table->texts, intern_add(&table->texts, text, NULL)) : NULL;
}

static void read_symbol(struct late_names *table, struct cursor *in)
{
	struct late_name name = { .key = cursor_varint(in) };
	const char *file = NULL;

	name.start = cursor_varint(in);
	name.size = cursor_varint(in);
	name.name = read_text(table, in);
	while (cursor_left(in)) {
		const uint64_t distance = cursor_varint(in);
		const uint64_t place[] = { name.key, name.start + distance };
		bool added = false;

		name.address = place[1];
		name.line = cursor_bounded(in, UINT32_MAX, "a line number is out of range");

		const char *other = name.line ? read_text(table, in) : NULL;

		file = other ? other : file;
		name.file = name.line ? file : NULL;
		if (!name.name || distance >= name.size)
			cursor_fail(in, "a late name is empty, or lies outside its function");
		if (table->names.count == LATE_NAMES_MAX_COUNT)
			cursor_fail(in, "a run has late names for over 4,194,304 frames");
		if (cursor_ok(in))
			intern_add(&table->places, bytes_of(place, sizeof(place)), &added);
		if (added)
			vec_push(&table->names, name);
	}
}

void late_names_decode(struct late_names *table, struct cursor *in)
{
	table->size += cursor_left(in);
	if (table->size > LATE_NAMES_MAX_SIZE)
		cursor_fail(in, "a run has over 256 MiB of late names");
	while (cursor_left(in)) {
		struct cursor body;

		if (record_get(in, &body) == RECORD_LATE_SYMBOL)
			read_symbol(table, &body);
		cursor_adopt(in, &body);
	}
}

const struct late_name *late_names_find(const struct late_names *table, uint64_t key,
					uint64_t address)
{
	const uint64_t place[] = { key, address };
	const uint32_t id = table ? intern_find(&table->places, bytes_of(place, sizeof(place))) : 0;

	return id ? &table->names.items[id - 1] : NULL;
}

void late_names_deinit(struct late_names *table)
{
	intern_deinit(&table->places);
	vec_deinit(&table->names);
	intern_deinit(&table->texts);
}
