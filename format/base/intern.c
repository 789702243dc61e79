#include "format/base/intern.h"

#include <xxhash.h>

uint64_t hash_bytes(struct bytes bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

static uint32_t search(const struct intern *intern, struct bytes key, uint32_t hash)
{
	return id_table_find(&intern->ids, hash, id, bytes_equal(intern_key(intern, id), key));
}

uint32_t intern_find(const struct intern *intern, struct bytes key)
{
	return search(intern, key, hash_bytes(key));
}

uint32_t intern_add(struct intern *intern, struct bytes key, bool *added)
{
	return intern_add_hashed(intern, key, hash_bytes(key), added);
}

uint32_t intern_add_hashed(struct intern *intern, struct bytes key, uint32_t hash, bool *added)
{
	const uint32_t id = search(intern, key, hash);

	if (added)
		*added = !id;
	if (id)
		return id;
	vec_push(&intern->keys, arena_bytes(&intern->arena, key));
	id_table_add(&intern->ids, hash, intern->keys.count);
	return intern->keys.count;
}

void intern_clear(struct intern *intern)
{
	id_table_clear(&intern->ids);
	intern->keys.count = 0;
	arena_deinit(&intern->arena);
}

void intern_deinit(struct intern *intern)
{
	id_table_deinit(&intern->ids);
	vec_deinit(&intern->keys);
	arena_deinit(&intern->arena);
}
