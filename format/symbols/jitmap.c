#include "format/symbols/jitmap.h"

#include "format/symbols/lines.h"

/*
 * An entry is filed at the first level whose buckets are as large as it is, and so touches two of
 * them at most. A look-up reads one bucket at each level, newest entry first.
 */
#define LEVELS 4
#define BUCKET_MAX_SCAN 4096

static unsigned level_bits(unsigned level)
{
	return 9 + 7 * level;
}

static uint64_t bucket_of(uint64_t address, unsigned level)
{
	return (address >> level_bits(level)) * LEVELS + level;
}

bool jitmap_insert(struct jitmap *map, struct jit_entry entry, struct bytes name)
{
	const uint64_t start = entry.symbol.start, size = entry.symbol.size;
	unsigned level = 0;

	while (level < LEVELS && size > UINT64_C(1) << level_bits(level))
		level++;
	if (!(name.size || entry.symbol.name) || start + size <= start || level == LEVELS ||
	    map->entries.count == JITMAP_MAX_ENTRIES)
		return false;

	const uint64_t first = bucket_of(start, level), last = bucket_of(start + size - 1, level);

	name.size = MIN(name.size, JITMAP_MAX_LINE);
	if (!entry.symbol.name)
		entry.symbol.name = arena_string(&map->names, name);
	entry.older[0] = map_get(&map->buckets, first);
	entry.older[1] = map_get(&map->buckets, last);
	vec_push(&map->entries, entry);
	map_put(&map->buckets, first, map->entries.count);
	map_put(&map->buckets, last, map->entries.count);
	return true;
}

const struct jit_line *jit_entry_line(const struct jit_entry *entry, uint64_t address)
{
	const size_t before =
		count_while(i, entry->lines ? entry->lines->count : 0,
			    entry->lines->items[i].offset <= address - entry->symbol.start);

	const struct jit_line *line = before ? &entry->lines->items[before - 1] : NULL;

	return line && line->number && line->file && *line->file ? line : NULL;
}

static void add_line(struct jitmap *map, struct bytes line, struct time_span written)
{
	struct cursor in = cursor_over(line);
	struct jit_entry entry = { .symbol.start = cursor_hex(&in), .written = written };

	if (cursor_u8(&in) != ' ')
		return;
	entry.symbol.size = cursor_hex(&in);
	if (cursor_u8(&in) == ' ')
		jitmap_insert(map, entry, cursor_until(&in, 0));
}

size_t jitmap_add(struct jitmap *map, struct bytes text, struct time_span written)
{
	const uint8_t *end = text.size ? memrchr(text.data, '\n', text.size) : NULL;
	const size_t size = end ? end + 1 - text.data : 0;

	for (struct cursor in = cursor_over(bytes_of(text.data, size));
	     cursor_left(&in) && map->entries.count < JITMAP_MAX_ENTRIES;)
		add_line(map, cursor_until(&in, '\n'), written);
	return size;
}

/* The entries that cover an address, by when they were written. */
struct candidates {
	const struct jit_entry *past;	/* the newest from before the moment */
	const struct jit_entry *unsure; /* one from around it */
	const struct jit_entry *future; /* the oldest from after it */
	bool conflict;			/* those from around it differ */
};

static bool same_name(const struct jit_entry *a, const struct jit_entry *b)
{
	return !strcmp(a->symbol.name, b->symbol.name);
}

static void scan_bucket(const struct jitmap *map, unsigned level, uint64_t address, uint64_t time,
			struct candidates *found)
{
	const uint64_t bucket = bucket_of(address, level);
	uint32_t number = map_get(&map->buckets, bucket);

	for (size_t steps = 0; number && steps < BUCKET_MAX_SCAN; steps++) {
		const struct jit_entry *entry = &map->entries.items[number - 1];

		number = entry->older[bucket_of(entry->symbol.start, level) != bucket];
		if (address - entry->symbol.start >= entry->symbol.size)
			continue;
		if (entry->written.by <= time) {
			found->past = found->past && found->past > entry ? found->past : entry;
			return;
		}
		if (entry->written.after < time) {
			found->conflict |= found->unsure && !same_name(found->unsure, entry);
			found->unsure = entry;
		} else if (!found->future || entry < found->future) {
			found->future = entry;
		}
	}
	found->conflict |= number;
}

const struct symtab_entry *jitmap_find(const struct jitmap *map, uint64_t address, uint64_t time,
				       bool *settled)
{
	struct candidates found = { 0 };

	for (unsigned level = 0; level < LEVELS; level++)
		scan_bucket(map, level, address, time, &found);
	*settled = (!found.unsure || found.unsure->written.by == UINT64_MAX) && !found.future;
	if (found.conflict || (found.past && found.unsure && !same_name(found.past, found.unsure)))
		return NULL;

	if (found.past || found.unsure)
		return found.past ? &found.past->symbol : &found.unsure->symbol;
	/* A compiler that buffers its lines runs the code before it writes them. */
	return found.future && !found.future->is_dated ? &found.future->symbol : NULL;
}

void jitmap_deinit(struct jitmap *map)
{
	vec_deinit(&map->entries);
	map_deinit(&map->buckets);
	arena_deinit(&map->names);
}
