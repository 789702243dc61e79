/*
 * The files that processes have mapped.
 *
 * A binary is opened when its mapping appears, read when it is first hit, and closed at once
 * after that. One that no process maps any more is kept only if it was read, and only among the
 * most recent few, so neither memory nor descriptors follow the number of processes.
 */
#pragma once

#include <sys/queue.h>

#include "format/resolve/cfi.h"
#include "format/resolve/image.h"
#include "format/resolve/locate.h"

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
	struct image image;
	struct binaries *owner;
	uint32_t users;
	TAILQ_ENTRY(binary) idle;
	uint64_t keys[BINARY_KEYS];

	struct elf_file *file; /* NULL if it was not found, or not looked for yet */
	struct stat status;    /* when it was opened */
	bool loaded;
	struct symtab symbols, stubs; /* by address as linked */
	struct cfi *cfi;	      /* NULL unless stacks are wanted and can be had */
	struct elf_file *code;	      /* the file once more, while binary_code() needs it */
	bool code_sought;
};

struct binaries {
	const struct origin *origin;
	struct map by_key[BINARY_KEYS]; /* the latest with each */
	TAILQ_HEAD(, binary) idle;
	size_t idle_count;
	size_t open_count, open_limit; /* descriptors */
};

void binaries_init(struct binaries *binaries, const struct origin *origin);

/* Every binary must have been released. */
void binaries_deinit(struct binaries *binaries);

/* The binary that a RAW_MMAP maps, for the caller to release; NULL for anonymous memory. */
struct binary *binaries_get(struct binaries *binaries, const struct raw_event *raw);

/* Both accept NULL. */
struct binary *binary_hold(struct binary *binary);
void binary_release(struct binary *binary);

/* A process that maps a binary, and where: the way to a file that has no other name. */
struct mapper {
	int32_t pid;
	uint64_t start, end;
};

/* Makes a site that the image lacks. */
struct site *binary_add_site(struct binary *binary, uint64_t offset, bool is_return,
			     const struct mapper *mapper);

/* The file, open for reading instructions, which few binaries need; or NULL. */
const struct elf_file *binary_code(struct binary *binary, const struct mapper *mapper);
