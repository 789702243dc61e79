/*
 * Gives each distinct byte string a number: 1, 2, 3, ... in order of first sight. A struct
 * without padding makes a good key too. All zeroes is an empty table.
 */
#pragma once

#include "format/base/arena.h"
#include "format/base/idtable.h"
#include "format/base/map.h"
#include "format/base/vec.h"

struct intern {
	struct id_table ids;
	VEC(struct bytes) keys;
	struct arena arena;
};

/* @added, which may be NULL, tells whether @key is new. */
uint32_t intern_add(struct intern *intern, struct bytes key, bool *added);

/* The same, for a caller who has the hash_bytes() of @key. */
uint32_t intern_add_hashed(struct intern *intern, struct bytes key, uint32_t hash, bool *added);

/* 0 if @key was never added. */
uint32_t intern_find(const struct intern *intern, struct bytes key);

static inline uint32_t intern_string(struct intern *intern, const char *string)
{
	return intern_add(intern, bytes_of_string(string), NULL);
}

/* The table's copy: aligned, followed by a NUL, and valid until the table is cleared. */
static inline struct bytes intern_key(const struct intern *intern, uint32_t id)
{
	return intern->keys.items[id - 1];
}

static inline const char *intern_text(const struct intern *intern, uint32_t id)
{
	return (const char *)intern_key(intern, id).data;
}

static inline uint32_t intern_count(const struct intern *intern)
{
	return intern->keys.count;
}

void intern_clear(struct intern *intern);
void intern_deinit(struct intern *intern);

uint64_t hash_bytes(struct bytes bytes);
