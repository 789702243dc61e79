/* Finds CPython among the mappings of live processes. One thread at a time. */
#pragma once

#include "format/base/map.h"
#include "format/resolve/raw.h"
#include "record/python/build.h"

/* A file with an interpreter in it. */
struct python_binary {
	struct python_build build;
	struct elf_file *file; /* closed, but for its segments */
	bool noted;	       /* for the caller: a note has been given about it */
};

/* All zeroes is a new one. */
struct python_finder {
	struct map
		binaries; /* by a hash of the file's identity; the finder itself for other files */
};

void python_finder_deinit(struct python_finder *finder);

/* The interpreter that @pid has mapped as @map, or NULL. Opens a file only the first time. */
struct python_binary *python_finder_find(struct python_finder *finder, int32_t pid,
					 const struct raw_mmap *map);

/* @binary's interpreter, at its address in a process that has it mapped as @map. */
struct python_interpreter python_binary_locate(const struct python_binary *binary,
					       const struct raw_mmap *map);

/* False if the process is gone, or may not be inspected. */
bool python_image_read(int32_t pid, struct python_image *image);

/* Whether @path leads to a file called python*. */
bool python_is_at(const char *path);

/* The same, or to a script whose first line names Python. */
bool python_is_started_by(const char *path);
