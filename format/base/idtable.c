#include "format/base/idtable.h"

static void place(struct id_table *table, struct id_slot slot)
{
	size_t at = slot.hash & (table->capacity - 1);

	while (table->slots[at].id)
		at = (at + 1) & (table->capacity - 1);
	table->slots[at] = slot;
}

static void grow(struct id_table *table)
{
	const struct id_table old = *table;

	table->capacity = old.capacity ? old.capacity * 2 : 16;
	table->slots = mem_resize(NULL, table->capacity, sizeof(*table->slots));
	/* With calloc(), a page that is read before it is written would fault twice. */
	memset(table->slots, 0, table->capacity * sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].id)
			place(table, old.slots[i]);
	free(old.slots);
}

void id_table_add(struct id_table *table, uint32_t hash, uint32_t id)
{
	if (table->count++ >= table->capacity / 8 * 5)
		grow(table);
	place(table, (struct id_slot){ hash, id });
}

void id_table_clear(struct id_table *table)
{
	if (table->count)
		memset(table->slots, 0, table->capacity * sizeof(*table->slots));
	table->count = 0;
}

void id_table_deinit(struct id_table *table)
{
	free(table->slots);
	*table = (struct id_table){ 0 };
}
