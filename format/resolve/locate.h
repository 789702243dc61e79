/* Finds the very file that was mapped. A path alone proves nothing. */
#pragma once

#include <sys/stat.h>

#include "format/resolve/origin.h"
#include "format/resolve/raw.h"
#include "format/symbols/elffile.h"

/*
 * Finds a file with the module's build-id: through the process, at its path, or in
 * a cache. Otherwise returns NULL and sets @problem to a string constant.
 */
struct elf_file *locate_by_id(const struct origin *origin, const struct module *module, int32_t pid,
			      const struct raw_mmap *map, const char **problem);

/* @file if it has the build @id. Otherwise closes it, and returns NULL. It may be NULL. */
struct elf_file *file_with_id(struct elf_file *file, struct bytes id);

/* The vDSO of this process. */
struct elf_file *locate_own_vdso(void);

/* Whether two results of stat() show one file with one content. */
bool file_unchanged(const struct stat *before, const struct stat *after);

/* The moment that a file's timestamp stands for, on the clock of the events. */
uint64_t file_time(struct timespec stamp);

/* Opens a folder with O_PATH, as a process whose root is @root would find it; or returns -1. */
int folder_open_inside(int dirfd, const char *root, const char *path);

/* @path without the kernel's " (deleted)". The caller frees it. */
char *path_undeleted(const char *path);
