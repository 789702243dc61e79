/* The probes within reach of a recording: those of -x, of the target and of the cache. */
#pragma once

#include "format/symbols/sdt.h"
#include "record/target.h"

/* It stays open from the reading of its notes to the end, so the path may change meanwhile. */
struct probe_file {
	struct elf_file *elf;
	char *path; /* absolute, as its process sees it */
	char *root; /* of that process; NULL if no process has shown the file */
	struct sdt_sites sites;
};

/* All zeroes is an empty one. */
struct catalog {
	/* Set beforehand, for function probes: any ELF file counts, and the cache does not. */
	bool keeps_all;
	VEC(struct probe_file) files; /* otherwise only those with probes */
	struct strings places;	      /* where it has looked, for people */
	bool cache_refused;	      /* and a warning has said why */
	VEC(struct file_identity) identities;
};

/* Fails only for one of @files. */
struct error *catalog_build(struct catalog *catalog, const struct strings *files,
			    const struct target *target, const struct warner *warner);
void catalog_deinit(struct catalog *catalog);

/* @pattern is an item of -e: a name or a glob, maybe led by %. */
bool probe_name_matches(const char *pattern, const char *name);

/* Adds the names that match @pattern, once each and sorted. */
void catalog_match(const struct catalog *catalog, const char *pattern, struct strings *names);

/* Says that nothing matches @pattern, what comes near, and where the catalog has looked. */
RETURNS_ERROR struct error *catalog_no_match(const struct catalog *catalog, const char *pattern);

/* The same for any @what, such as "function", that has the @names. */
RETURNS_ERROR struct error *catalog_miss(const struct catalog *catalog, const char *what,
					 const char *pattern, const struct strings *names);

/* Opens a file that the user has named, and gives its absolute path. The caller frees both. */
struct error *named_file_open(const char *name, struct elf_file **file, char **path);
