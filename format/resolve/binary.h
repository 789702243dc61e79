/*
 * The files that processes have mapped.
 *
 * A binary is opened when its mapping appears, loaded when it is first hit, and closed at once
 * after that. One that no process maps any more is kept only if it was loaded, and only among the
 * most recent few, so neither memory nor descriptors follow the number of processes.
 *
 * The functions here are for the tracking thread, which hands each load to a thread of its own.
 */
#pragma once

#include "format/base/pool.h"
#include "format/resolve/content.h"
#include "format/resolve/doorbell.h"

/*
 * What a binary is found by, always with its path. A build-id does not cover the symbol table, so
 * two files can share one and differ in their names: they are told apart by size and time.
 */
enum binary_key {
	KEY_BUILD,
	KEY_COPY,
	KEY_INODE,
	BINARY_KEYS
};

struct binary {
	/*
	 * A worker may use @content.module once it sees the first, and all of it after the second.
	 */
	atomic_bool identified, loaded;
	struct content content; /* a loader's own while @busy */

	struct binaries *owner;
	uint32_t users;
	TAILQ_ENTRY(binary) idle;
	uint64_t keys[BINARY_KEYS];
	bool has_file, has_descriptor; /* of @content, as it was before it became @busy */
	struct stat status;	       /* when it was opened */

	/* The request that a loader has. */
	bool busy, wants_load;
	bool huge; /* its hash will take too long to be worth waiting for */
	uint64_t requested_at;
	struct mapper mapper;
	struct work work;
	SLIST_ENTRY(binary) finished;
};

struct binaries {
	const struct origin *origin;
	struct map by_key[BINARY_KEYS]; /* the latest with each */
	TAILQ_HEAD(, binary) idle;
	size_t idle_count;
	size_t open_count, open_limit; /* descriptors */

	struct pool *loaders, *hashers;
	struct doorbell *doorbell;
	pthread_mutex_t lock;
	SLIST_HEAD(, binary) finished; /* under @lock */
};

/* With @threaded, loads run on other threads, which ring @doorbell after each. */
void binaries_init(struct binaries *binaries, const struct origin *origin, bool threaded, int nice,
		   struct doorbell *doorbell);

/* Every binary must have been released. */
void binaries_deinit(struct binaries *binaries);

/* The binary that a RAW_MMAP maps, for the caller to release; NULL for anonymous memory. */
struct binary *binaries_get(struct binaries *binaries, const struct raw_event *raw);

/* Both accept NULL. */
struct binary *binary_hold(struct binary *binary);
void binary_release(struct binary *binary);

/* Starts to load it, unless it is loaded or busy. */
void binary_request(struct binary *binary, const struct mapper *mapper);

/* Takes in what the loaders have finished, and so ends @busy. */
void binaries_collect(struct binaries *binaries);
