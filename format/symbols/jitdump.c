#include "format/symbols/jitdump.h"

#include "format/base/io.h"
#include "format/symbols/lines.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_OWN_CLOCK 1
#define RECORD_HEADER_SIZE 16
#define LINE_MIN_SIZE 17

/*
 * V8 has this in the header's padding. It gives each line the address that it would have after an
 * ELF header, which is where perf inject once put the code.
 */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_SHIFT 0x40
/* Node 20 frees the name of a script before it writes it, which spoils this many bytes. */
#define V8_SPOILED_SIZE 16

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
};

/* Returns the size of the header, or 0 if it is not all there yet. */
static uint64_t read_header(struct jitdump *dump, const struct jitdump_batch *batch)
{
	struct cursor in = cursor_over(batch->bytes);
	const uint32_t magic = cursor_u32(&in);

	cursor_u32(&in); /* the version */

	const uint32_t size = cursor_u32(&in);

	cursor_u32(&in); /* the processor */
	dump->is_v8 = cursor_u32(&in) == V8_PADDING;
	cursor_take(&in, 12); /* the pid and a time */
	dump->own_clock = cursor_u64(&in) & FLAG_OWN_CLOCK;
	if (!cursor_ok(&in))
		return 0;
	dump->refused = magic != MAGIC || size < HEADER_SIZE;
	dump->started = size <= batch->available;
	return dump->started ? size : 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct jit_line *a = left, *b = right;

	return a->offset == b->offset ? COMPARE(a->order, b->order) : COMPARE(a->offset, b->offset);
}

/* The PATH in V8's "JS:*NAME PATH:LINE:COLUMN"; or empty. */
static struct bytes script_in(struct bytes name)
{
	const uint8_t *path = memchr(name.data, ' ', name.size), *end = name.data + name.size;

	for (int i = 0; i < 2 && path && end; i++)
		end = memrchr(path, ':', end - path);
	return path && end ? bytes_of(path + 1, end - path - 1) : (struct bytes){ 0 };
}

/* Takes a name that can only be @script, spoiled or not, for that. */
static struct bytes read_file_name(struct cursor *in, struct bytes script)
{
	const size_t spoiled = MIN(script.size, V8_SPOILED_SIZE);
	struct cursor ahead = *in;
	const struct bytes name = cursor_take(&ahead, script.size);

	if (!script.size || cursor_u8(&ahead) || !cursor_ok(&ahead) ||
	    memcmp(name.data + spoiled, script.data + spoiled, script.size - spoiled) != 0)
		return bytes_of_string(cursor_cstring(in));
	*in = ahead;
	return script;
}

/* NULL unless the last record of lines is that of @function, and makes sense. */
static const struct jit_lines *read_lines(struct jitdump *dump, struct jitmap *map,
					  const struct symtab_entry *function, struct bytes name)
{
	const struct bytes script = dump->is_v8 ? script_in(name) : (struct bytes){ 0 };
	const uint64_t base = function->start + (dump->is_v8 ? V8_LINE_SHIFT : 0);
	struct cursor in = cursor_over(buf_bytes(&dump->lines));
	const uint64_t start = cursor_u64(&in), count = cursor_u64(&in);
	struct bytes previous = { 0 };
	const char *file = NULL;

	if (start != function->start || !count || count > cursor_left(&in) / LINE_MIN_SIZE ||
	    dump->line_count + count > JITDUMP_MAX_LINES)
		return NULL;
	dump->line_count += count;

	struct jit_lines *lines =
		arena_alloc(&map->names, sizeof(*lines) + count * sizeof(*lines->items));

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t offset = cursor_u64(&in) - base;
		const uint32_t number = cursor_u32(&in);

		cursor_u32(&in); /* the column */

		const struct bytes path = read_file_name(&in, script);

		if (!cursor_ok(&in) || offset > function->size)
			return NULL;
		/* The byte 0xff stands for the name before. */
		if (!bytes_equal(path, previous) && !bytes_equal(path, bytes_of_string("\xff"))) {
			file = arena_string(&map->names,
					    bytes_of(path.data, MIN(path.size, JITMAP_MAX_LINE)));
			previous = path;
		}
		lines->items[i] = (struct jit_line){ offset, file, number, i };
	}
	lines->count = count;
	qsort(lines->items, count, sizeof(*lines->items), compare_lines);
	return lines;
}

static void read_load(struct jitdump *dump, struct jitmap *map, struct cursor *in,
		      struct jit_entry entry)
{
	cursor_take(in, 16); /* the pid, the tid, and the address once more */
	entry.symbol.start = cursor_u64(in);
	entry.symbol.size = cursor_u64(in);

	const uint64_t number = cursor_u64(in);
	const struct bytes name = bytes_of_string(cursor_cstring(in));

	entry.lines = read_lines(dump, map, &entry.symbol, name);
	dump->lines.size = 0;
	if (jitmap_insert(map, entry, name))
		map_put(&dump->entries, number, map->entries.count);
}

static void read_move(struct jitdump *dump, struct jitmap *map, struct cursor *in,
		      struct jit_entry entry)
{
	cursor_take(in, 24); /* the pid, the tid, the new address and the old one */
	entry.symbol.start = cursor_u64(in);
	entry.symbol.size = cursor_u64(in);

	const size_t old = map_get(&dump->entries, cursor_u64(in));

	if (!old || !cursor_ok(in))
		return;
	entry.symbol.name = map->entries.items[old - 1].symbol.name;
	entry.lines = map->entries.items[old - 1].lines;
	jitmap_insert(map, entry, (struct bytes){ 0 });
}

static void read_record(struct jitdump *dump, struct jitmap *map, uint32_t type, struct cursor *in,
			const struct jitdump_batch *batch)
{
	const uint64_t time = cursor_u64(in);
	struct jit_entry entry = { .written = batch->written };

	entry.is_dated =
		!dump->own_clock && batch->plausible.after < time && time < batch->plausible.by;
	if (entry.is_dated)
		entry.written = (struct time_span){ time, time };
	dump->latest = entry.is_dated ? time : 0;
	if (type == CODE_LOAD) {
		read_load(dump, map, in, entry);
	} else if (type == CODE_MOVE) {
		read_move(dump, map, in, entry);
	} else if (type == CODE_DEBUG_INFO) {
		dump->lines.size = 0;
		buf_put(&dump->lines, in->at, cursor_left(in));
	}
}

uint64_t jitdump_add(struct jitdump *dump, struct jitmap *map, const struct jitdump_batch *batch)
{
	uint64_t used = dump->started ? 0 : read_header(dump, batch);

	while (dump->started && !dump->refused && used + RECORD_HEADER_SIZE <= batch->bytes.size) {
		struct cursor in =
			cursor_over(bytes_of(batch->bytes.data + used, batch->bytes.size - used));
		const uint32_t type = cursor_u32(&in), size = cursor_u32(&in);
		const size_t wanted = MIN(size, JITDUMP_RECORD_READ);

		dump->refused = size < RECORD_HEADER_SIZE;
		if (dump->refused || used + size > batch->available ||
		    used + wanted > batch->bytes.size)
			break;

		struct cursor body = cursor_over(cursor_take(&in, wanted - cursor_offset(&in)));

		read_record(dump, map, type, &body, batch);
		used += size;
	}
	return used;
}

void jitdump_deinit(struct jitdump *dump)
{
	buf_deinit(&dump->lines);
	map_deinit(&dump->entries);
	*dump = (struct jitdump){ 0 };
}

int32_t jitdump_pid_in(const char *path)
{
	const char *name = path_base(path);

	if (!starts_with(name, "jit-"))
		return 0;

	struct cursor in = cursor_over(bytes_of_string(name + strlen("jit-")));
	const uint64_t pid = cursor_decimal(&in);

	return cursor_ok(&in) && pid <= INT32_MAX && starts_with((const char *)in.at, ".dump") ?
		       (int32_t)pid :
		       0;
}
