/* The folder of the build-id cache: who may be trusted with it, and how files get into it. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

enum cache_access {
	CACHE_READ,
	CACHE_CHANGE, /* takes the lock */
	CACHE_CREATE, /* takes the lock, and makes the folder if need be */
};

struct cache_dir {
	int fd; /* -1 if there is no cache yet */
	char *path;
};

/* @dir must be closed even after a failure. */
struct error *cache_dir_open(struct cache_dir *dir, enum cache_access access);
void cache_dir_close(struct cache_dir *dir);

/* Adds the names that are a hexadecimal id, maybe a hash, and @suffix. */
void cache_dir_list(const struct cache_dir *dir, const char *suffix, struct strings *names);

/* Opens a regular file that no other user can have written, or returns -1 with errno set. */
int cache_dir_open_file(const struct cache_dir *dir, const char *name);

/* Under the lock. The content is @bytes, and then all of the file @source unless that is -1. */
struct error *cache_dir_store(const struct cache_dir *dir, const char *name, struct bytes bytes,
			      int source);
struct error *cache_dir_unlink(const struct cache_dir *dir, const char *name);

/* Under the lock. Unlinks the oldest files with @suffix until both limits hold. */
void cache_dir_trim(const struct cache_dir *dir, const char *suffix, size_t count, uint64_t bytes);
