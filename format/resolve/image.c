#include "format/resolve/image.h"

#include "format/symbols/demangle.h"

#define IMAGE_TRIM_SIZE (8 * MiB)

void image_init(struct image *image, enum module_kind kind, const char *path, struct bytes build_id)
{
	*image = (struct image){ .module = { .kind = kind, .path = mem_strdup(path) } };
	if (build_id.size && build_id.size <= sizeof(image->id)) {
		memcpy(image->id, build_id.data, build_id.size);
		image->module.build_id = bytes_of(image->id, build_id.size);
	}
}

void image_deinit(struct image *image)
{
	image_forget(image);
	free((char *)image->module.path);
}

static const struct symbol *symbol_for(struct image *image, const struct symtab_entry *entry)
{
	struct symbol *symbol = map_get_pointer(&image->symbols, (uintptr_t)entry->name);
	AUTO_BUF struct buf name = { 0 };

	if (symbol)
		return symbol;
	demangle(&name, entry->name);
	symbol = arena_new(&image->arena, struct symbol);
	symbol->module = &image->module;
	symbol->start = entry->start;
	symbol->size = entry->size;
	symbol->name = arena_string(&image->arena, buf_bytes(&name));
	map_put_pointer(&image->symbols, (uintptr_t)entry->name, symbol);
	return symbol;
}

struct site *image_add_site(struct image *image, uint64_t offset, bool is_return,
			    const struct symtab_entry *entry)
{
	struct site *site = arena_new(&image->arena, struct site);

	site->frame.module = &image->module;
	site->frame.offset = offset;
	site->frame.is_return = is_return;
	if (entry) {
		site->frame.symbol = symbol_for(image, entry);
		site->mangled = entry->name;
	}
	map_put_pointer(&image->sites[is_return], offset, site);
	return site;
}

struct site *image_nameless_site(struct image *image, uint64_t offset, bool is_return)
{
	return image_find_site(image, offset, is_return) ?:
		       image_add_site(image, offset, is_return, NULL);
}

void image_forget(struct image *image)
{
	map_deinit(&image->sites[0]);
	map_deinit(&image->sites[1]);
	map_deinit(&image->symbols);
	arena_deinit(&image->arena);
}

void image_trim(struct image *image)
{
	if (image->arena.held > IMAGE_TRIM_SIZE)
		image_forget(image);
}
