/* Named ranges of code, searched by address. All zeroes is an empty table. */
#pragma once

#include "format/base/arena.h"
#include "format/base/vec.h"

/* Helps to choose among several names for one address. */
enum symbol_rank {
	RANK_WEAK,
	RANK_LOCAL,
	RANK_GLOBAL
};

struct symtab_entry {
	uint64_t start, size;
	const char *name; /* still mangled; no other entry has the same pointer */
	uint32_t outer;	  /* 1 + the index of an earlier entry that reaches past @start, or 0 */
	enum symbol_rank rank;
};

struct symtab {
	VEC(struct symtab_entry) entries;
	struct arena names;
};

/* Ignores a symbol that has no name or no size. */
void symtab_add(struct symtab *table, uint64_t start, uint64_t size, struct bytes name,
		enum symbol_rank rank);

/* Call after the last symtab_add(). */
void symtab_finish(struct symtab *table);

/* The innermost symbol that covers @address, or NULL: never merely the nearest. */
const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address);

void symtab_deinit(struct symtab *table);
