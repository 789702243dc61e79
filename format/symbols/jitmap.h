/*
 * The symbols of a JIT compiler: the lines "START SIZE NAME" of its perf-PID.map.
 *
 * Code is freed and its address used again, and the lines have no times. So each batch of them
 * comes with the span in which it was written, and a look-up says for which moment it asks. The
 * functions of a jitdump are kept in the same way, with spans of no length.
 * All zeroes is an empty map.
 */
#pragma once

#include "format/base/map.h"
#include "format/symbols/symtab.h"

#define JITMAP_MAX_ENTRIES (1 << 21)
#define JITMAP_MAX_LINE (4 * KiB)

struct time_span {
	uint64_t after, by;
};

/* A function's source lines, in the order of its code. Each holds up to the next. */
struct jit_lines {
	size_t count;
	struct jit_line {
		uint64_t offset;
		const char *file; /* NULL if not known */
		uint32_t number, order;
	} items[];
};

struct jitmap {
	VEC(struct jit_entry {
		struct symtab_entry symbol;
		struct time_span written;
		bool is_dated; /* @written is when the code came, and not when it was told of */
		const struct jit_lines *lines; /* may be NULL */
		uint32_t older[2]; /* 1 + the index of the next in its first and its last bucket */
	}) entries;
	struct map buckets; /* to 1 + the index of the newest entry */
	struct arena names;
};

/* Adds @entry under a copy of @name, unless it has a name. False if it is malformed or too many. */
bool jitmap_insert(struct jitmap *map, struct jit_entry entry, struct bytes name);

/* NULL if the line at @address is not known. */
const struct jit_line *jit_entry_line(const struct jit_entry *entry, uint64_t address);

/* Adds the whole lines of @text, skipping those that are malformed. Returns their size. */
size_t jitmap_add(struct jitmap *map, struct bytes text, struct time_span written);

/*
 * What was at @address at @time; NULL if nothing was, or if that cannot be told. Sets @settled if
 * every later time has the same answer, as long as no line is added.
 */
const struct symtab_entry *jitmap_find(const struct jitmap *map, uint64_t address, uint64_t time,
				       bool *settled);

void jitmap_deinit(struct jitmap *map);
