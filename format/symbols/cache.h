/*
 * The build-id cache: copies of binaries, and where files with SDT probes were seen.
 *
 * One flat folder holds ID.elf for each build and ID.HASH.entry for each of its paths. An entry
 * has no offsets, so it cannot go stale: whoever probes a file reads the file. Writers lock the
 * folder and rename whole files into place; readers need no lock.
 */
#pragma once

#include "format/base/error.h"
#include "format/symbols/sdt.h"

#define CACHE_DEFAULT_MIB 1024 /* of binaries, unless $KT_CACHE_MIB says otherwise */
#define CACHE_MAX_ENTRIES 1024

/* The caller frees it. NULL if the environment names no home. */
char *cache_folder(void);

/* The copy of the binary with this build-id or content id, checked; or NULL. Never complains. */
struct elf_file *cache_find_binary(struct bytes id);

struct cache_probe {
	const char *name;
	uint32_t sites;
};

struct cache_entry {
	const char *path;
	struct bytes id;
	VEC(struct cache_probe) probes;
};

/* All zeroes is an empty list. */
struct cache_entries {
	VEC(struct cache_entry) list;
	struct arena arena;
};

/* Sorted by path. A missing cache is empty. A damaged entry is left out, with a warning. */
struct error *cache_read(struct cache_entries *entries, const struct warner *warner);
void cache_entries_deinit(struct cache_entries *entries);

/* Keeps @file, which has @sites and lies at the absolute @path. Evicts the oldest. */
struct error *cache_add(const struct elf_file *file, const char *path,
			const struct sdt_sites *sites, const struct warner *warner);

/* Drops every build that was seen at @path, and the build @id, which may be empty. */
struct error *cache_remove(const char *path, struct bytes id, size_t *removed);

/* Drops everything, but leaves files that are not the cache's own. */
struct error *cache_purge(void);

/* The key of @file: its build-id, or else its content id, which is put in @room. May be empty. */
struct bytes cache_key(const struct elf_file *file, uint8_t room[CONTENT_ID_SIZE]);
