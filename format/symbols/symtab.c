#include "format/symbols/symtab.h"

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, struct bytes name,
		enum symbol_rank rank)
{
	if (!name.size || start + size <= start)
		return;
	vec_push(&table->entries, (struct symtab_entry){ .start = start,
							 .size = size,
							 .name = arena_string(&table->names, name),
							 .rank = rank });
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
	return COMPARE(b->size, a->size) ?: compare_aliases(a, b);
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

void symtab_finish(struct symtab *table)
{
	struct symtab_entry *entries = table->entries.items;
	size_t kept = 0;

	vec_sort(&table->entries, compare_entries);
	for (size_t i = 0; i < table->entries.count; i++) {
		if (kept && entries[kept - 1].start == entries[i].start &&
		    entries[kept - 1].size == entries[i].size)
			continue;
		entries[i].outer = covering(table, kept, entries[i].start);
		entries[kept++] = entries[i];
	}
	table->entries.count = kept;
}

const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->entries.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	uint32_t number = covering(table, low, address);

	return number ? &table->entries.items[number - 1] : NULL;
}

void symtab_deinit(struct symtab *table)
{
	vec_deinit(&table->entries);
	arena_deinit(&table->names);
}
