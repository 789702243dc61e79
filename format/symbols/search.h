/* Finds files on this machine by build-id. Whatever is returned has been checked. */
#pragma once

#include "format/base/error.h"
#include "format/symbols/elffile.h"

/*
 * The binary with this @id: under @symfs, at @path, or in kt's cache or perf's. Both of those may
 * be NULL. With an empty @id, whatever is at the path will do. Otherwise returns NULL and sets
 * @problem to a string constant.
 */
struct elf_file *search_binary(struct bytes id, const char *path, const char *symfs,
			       const char **problem);

/* Where perf keeps its file @name for the build @id. The caller frees it; NULL without a home. */
char *search_perf_cache_path(struct bytes id, const char *name);

/*
 * The separate debug file of @binary, which was mapped as @path; or NULL. @root, which may be
 * NULL, is searched before this machine's own. A file of another build gets a warning.
 */
struct elf_file *search_debug_file(const struct elf_file *binary, const char *path,
				   const char *root, const struct warner *warner);

/* The same when only the build-id is at hand. */
struct elf_file *search_debug_file_by_id(struct bytes id, const char *root,
					 const struct warner *warner);
