#include "format/resolve/site.h"

#include "format/resolve/fingerprint.h"
#include "format/symbols/demangle.h"

#define SLOTS_MIN_COUNT 16

static void collect(void *context, const char *message)
{
	struct warnings *warnings = context;

	if (!strings_contain(&warnings->messages, message))
		strings_add(&warnings->messages, message);
}

struct warner warnings_collector(struct warnings *warnings)
{
	return (struct warner){ collect, warnings };
}

void warnings_give(struct warnings *warnings, const struct warner *warner)
{
	if (!warnings || warnings->given)
		return;
	warnings->given = true;
	vec_for_each(message, &warnings->messages)
		warner_say(warner, "%s", *message);
}

static const struct symbol *symbol_for(struct site_store *store, const struct module *module,
				       const struct symtab_entry *entry)
{
	const uint64_t range =
		fingerprint(fingerprint(module->handle.id, entry->start), entry->size);
	const uint64_t id = fingerprint_text(range, entry->name);
	struct symbol *symbol = map_get_pointer(&store->symbols, id);
	AUTO_BUF struct buf name = { 0 };
	AUTO_BUF struct buf qualifier = { 0 };

	if (symbol)
		return symbol;
	demangle_function(&name, &qualifier, entry->name);
	if (entry->place)
		buf_printf(&qualifier, " [%s]", entry->place);
	symbol = arena_new(&store->arena, struct symbol);
	symbol->handle.id = id;
	symbol->module = module;
	symbol->start = entry->start;
	symbol->size = entry->size;
	symbol->name = arena_string(&store->arena, buf_bytes(&name));
	if (qualifier.size)
		symbol->qualifier = arena_string(&store->arena, buf_bytes(&qualifier));
	map_put_pointer(&store->symbols, id, symbol);
	return symbol;
}

struct site *site_create(struct site_store *store, const struct module *module, uint64_t offset,
			 bool is_return, const struct symtab_entry *entry)
{
	struct site *site = arena_new(&store->arena, struct site);
	uint64_t owner = module->handle.id;

	store->count++;
	site->frame.module = module;
	site->frame.offset = offset;
	site->frame.is_return = is_return;
	if (entry) {
		frame_set_function(&site->frame, symbol_for(store, module, entry));
		site->mangled = site->frame.symbol ? entry->name : NULL;
		owner = frame_function(&site->frame)->handle.id;
	}
	site->frame.handle.id = fingerprint(fingerprint(owner, is_return), offset);
	return site;
}

void site_store_clear(struct site_store *store)
{
	arena_clear(&store->arena);
	map_clear(&store->symbols);
}

void site_store_deinit(struct site_store *store)
{
	arena_deinit(&store->arena);
	map_deinit(&store->symbols);
}

static void put(struct site_slots *slots, uint64_t offset, const struct site *site)
{
	size_t i = site_slot_home(slots, offset);

	while (atomic_load_explicit(&slots->slots[i].site, memory_order_relaxed))
		i = (i + 1) & slots->mask;
	slots->slots[i].offset = offset;
	atomic_store_explicit(&slots->slots[i].site, site, memory_order_release);
	slots->count++;
}

/* @old may be NULL. */
static struct site_slots *grow(struct arena *arena, const struct site_slots *old)
{
	const size_t count = old ? 2 * (old->mask + 1) : SLOTS_MIN_COUNT;
	struct site_slots *slots =
		arena_alloc(arena, sizeof(*slots) + count * sizeof(*slots->slots));

	slots->mask = count - 1;
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slots[i].site)
			put(slots, old->slots[i].offset, old->slots[i].site);
	return slots;
}

void site_table_add(struct site_table *table, const struct site *site)
{
	const bool is_return = site->frame.is_return;
	struct site_slots *slots = table->by_offset[is_return];

	if (!slots || slots->count > slots->mask / 2) {
		slots = grow(&table->store.arena, slots);
		table->by_offset[is_return] = slots;
	}
	put(slots, site->frame.offset, site);
	table->count++;
}
