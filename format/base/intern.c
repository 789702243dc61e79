#include "format/base/intern.h"

#include <xxhash.h>

uint64_t hash_bytes(struct bytes bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

/* Two keys with one hash take consecutive hash values; @hash ends at the first unused one. */
static uint32_t search(const struct intern *intern, struct bytes key, uint64_t *hash)
{
	for (*hash = hash_bytes(key);; ++*hash) {
		uint32_t id = map_get(&intern->by_hash, *hash);

		if (!id || bytes_equal(intern_key(intern, id), key))
			return id;
	}
}

uint32_t intern_find(const struct intern *intern, struct bytes key)
{
	uint64_t hash;

	return search(intern, key, &hash);
}

uint32_t intern_add(struct intern *intern, struct bytes key, bool *added)
{
	uint64_t hash;
	uint32_t id = search(intern, key, &hash);

	if (added)
		*added = !id;
	if (id)
		return id;
	vec_push(&intern->keys, arena_bytes(&intern->arena, key));
	map_put(&intern->by_hash, hash, intern->keys.count);
	return intern->keys.count;
}

void intern_clear(struct intern *intern)
{
	map_clear(&intern->by_hash);
	intern->keys.count = 0;
	arena_deinit(&intern->arena);
}

void intern_deinit(struct intern *intern)
{
	map_deinit(&intern->by_hash);
	vec_deinit(&intern->keys);
	arena_deinit(&intern->arena);
}
