#include "format/symbols/symtab.h"

#include <inttypes.h>

#include "format/base/intern.h"
#include "format/base/radix.h"

/* Once the entries are sorted, their names are in no order, and each is a cache miss. */
#define PREFETCH_DISTANCE 16

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, struct bytes name,
		enum symbol_rank rank)
{
	if (!name.size || start + size <= start)
		return;

	const bool borrowed = table->borrows && !name.data[name.size];
	const char *text = borrowed ? (const char *)name.data : arena_string(&table->names, name);

	vec_push(&table->entries,
		 (struct symtab_entry){ .start = start, .size = size, .name = text, .rank = rank });
}

/*
 * Negative if @a is the better name: the one that callers write, which is also the one that
 * survives stripping. So getppid, though weak, beats __getppid and __GI___getppid.
 */
static int compare_aliases(const struct symtab_entry *a, const struct symtab_entry *b)
{
	const bool a_local = a->rank == RANK_LOCAL, b_local = b->rank == RANK_LOCAL;
	const size_t a_prefix = strspn(a->name, "_"), b_prefix = strspn(b->name, "_");

	if (a_local != b_local)
		return COMPARE(a_local, b_local);
	if (a_prefix != b_prefix)
		return COMPARE(a_prefix, b_prefix);
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return COMPARE(strlen(b->name), strlen(a->name)) ?: strcmp(a->name, b->name);
}

static int compare_entries(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->unsized != b->unsized)
		return COMPARE(a->unsized, b->unsized);
	return COMPARE(b->size, a->size) ?: compare_aliases(a, b);
}

/* qsort() alone would take a third of the time to load a large library. */
static void sort_entries(struct symtab *table)
{
	struct symtab_entry *entries = table->entries.items;
	const size_t count = table->entries.count;

	if (count < RADIX_MIN_COUNT) {
		vec_sort(&table->entries, compare_entries);
		return;
	}
	radix_sort(entries, count, sizeof(*entries));
	for (size_t first = 0, past = 1, fetched = 0; first < count; first = past++) {
		for (; fetched < MIN(first + PREFETCH_DISTANCE, count); fetched++)
			__builtin_prefetch(entries[fetched].name);
		while (past < count && entries[past].start == entries[first].start)
			past++;
		if (past - first > 1)
			qsort(entries + first, past - first, sizeof(*entries), compare_entries);
	}
}

/* Like @outer: of entry @number and those around it, the first that covers @address. */
static uint32_t covering(const struct symtab *table, uint32_t number, uint64_t address)
{
	while (number) {
		const struct symtab_entry *entry = &table->entries.items[number - 1];

		if (address - entry->start < entry->size)
			break;
		number = entry->outer;
	}
	return number;
}

void symtab_bound(struct symtab *table, const struct extents *functions)
{
	vec_for_each(entry, &table->entries) {
		if (!entry->unsized)
			continue;

		const struct extent *own = extents_find(functions, entry->start);
		const uint64_t end = own ? own->end : extents_next_start(functions, entry->start);

		entry->size = MIN(entry->size, end - entry->start);
		entry->whole = own && own->start == entry->start;
	}
}

/* Whether @label is only a place within the last function of the @kept entries, or an alias. */
static bool is_within(const struct symtab *table, size_t kept, const struct symtab_entry *label)
{
	const uint32_t number = covering(table, kept, label->start);
	const struct symtab_entry *outer = number ? &table->entries.items[number - 1] : NULL;

	return outer && (!outer->unsized || outer->start == label->start || outer->whole);
}

void symtab_finish(struct symtab *table)
{
	struct symtab_entry *entries = table->entries.items;
	size_t kept = 0;

	sort_entries(table);
	for (size_t i = 0; i < table->entries.count; i++) {
		if (kept && entries[kept - 1].start == entries[i].start &&
		    entries[kept - 1].size == entries[i].size)
			continue;
		if (entries[i].unsized && is_within(table, kept, &entries[i]))
			continue;
		if (kept && entries[kept - 1].unsized)
			entries[kept - 1].size = MIN(entries[kept - 1].size,
						     entries[i].start - entries[kept - 1].start);
		entries[i].outer = covering(table, kept, entries[i].start);
		entries[kept++] = entries[i];
	}
	table->entries.count = kept;
}

static uint64_t hash_string(const char *text)
{
	return text ? hash_bytes(bytes_of_string(text)) : 0;
}

/*
 * Of mangled names, only those of C++'s static functions are not unique: they have an L or an
 * anonymous namespace. One of Rust's, which ends in 17h and a hash, stands for one function.
 */
static bool may_have_namesake(const struct symtab_entry *entry)
{
	if (!starts_with(entry->name, "_Z"))
		return !starts_with(entry->name, "_R");
	return entry->rank == RANK_LOCAL &&
	       (strstr(entry->name, "_GLOBAL__N") || strchr(entry->name, 'L')) &&
	       !strstr(entry->name, "17h");
}

static void count(struct map *counts, uint64_t key)
{
	map_put(counts, key, map_get(counts, key) + 1);
}

void symtab_tell_apart(struct symtab *table)
{
	struct map names = { 0 }, places = { 0 }, statics = { 0 };
	VEC(struct symtab_entry *) namesakes = { 0 };
	AUTO_FREE uint64_t *hashes = mem_zalloc(table->entries.count, sizeof(*hashes));

	for (size_t i = 0; i < table->entries.count; i++) {
		const struct symtab_entry *entry = &table->entries.items[i];

		if (i + PREFETCH_DISTANCE < table->entries.count)
			__builtin_prefetch(entry[PREFETCH_DISTANCE].name);
		if (may_have_namesake(entry)) {
			hashes[i] = hash_string(entry->name);
			count(&names, hashes[i]);
		}
	}
	vec_for_each(entry, &table->entries) {
		const uint64_t name = hashes[entry - table->entries.items];

		if (map_get(&names, name) < 2) {
			entry->place = NULL;
			continue;
		}
		if (entry->rank == RANK_LOCAL) {
			count(&statics, name);
			count(&places, name * 31 + hash_string(entry->place));
		}
		vec_push(&namesakes, entry);
	}
	vec_for_each(slot, &namesakes) {
		struct symtab_entry *entry = *slot;
		const uint64_t name = hash_string(entry->name);
		const char *file = entry->place;

		/* Global symbols of one name are versions of one function. */
		if (entry->rank != RANK_LOCAL) {
			entry->place = map_get(&statics, name) ? "extern" : NULL;
			continue;
		}
		if (file && map_get(&places, name * 31 + hash_string(file)) < 2)
			continue;

		AUTO_FREE char *place = mem_printf("%s%s0x%" PRIx64, file ? file : "",
						   file ? " " : "", entry->start);

		entry->place = arena_strdup(&table->names, place);
	}
	vec_deinit(&namesakes);
	map_deinit(&names);
	map_deinit(&places);
	map_deinit(&statics);
}

const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address)
{
	const size_t before =
		count_while(i, table->entries.count, table->entries.items[i].start <= address);

	uint32_t number = covering(table, before, address);

	return number ? &table->entries.items[number - 1] : NULL;
}

void symtab_deinit(struct symtab *table)
{
	vec_deinit(&table->entries);
	arena_deinit(&table->names);
}
