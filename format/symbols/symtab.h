/* Named ranges of code, searched by address. All zeroes is an empty table. */
#pragma once

#include "format/base/arena.h"
#include "format/symbols/extents.h"

/* Helps to choose among several names for one address. */
enum __attribute__((packed)) symbol_rank {
	RANK_WEAK,
	RANK_LOCAL,
	RANK_GLOBAL
};

struct symtab_entry {
	uint64_t start, size;
	const char *name; /* still mangled */
	uint32_t outer;	  /* 1 + the index of an earlier entry that reaches past @start, or 0 */
	enum symbol_rank rank;
	bool unsized; /* its file gave no size, so it ends at the next symbol at the latest */
	bool whole;   /* ... but it starts a function whose end is known, so labels do not end it */
	/* Of a local symbol, its source file; after symtab_tell_apart(), see there. May be NULL. */
	const char *place;
};

struct symtab {
	VEC(struct symtab_entry) entries;
	struct arena names;
	bool borrows; /* symtab_add() does not copy a name that is followed by a NUL */
};

/* Ignores a symbol that has no name or no size. */
void symtab_add(struct symtab *table, uint64_t start, uint64_t size, struct bytes name,
		enum symbol_rank rank);

/*
 * Before symtab_finish(): keeps the symbols that are unsized from reaching into another function.
 */
void symtab_bound(struct symtab *table, const struct extents *functions);

/* Call after the last symtab_add(). */
void symtab_finish(struct symtab *table);

/*
 * After that: leaves a place only to the symbols of a name that a static function shares. It is the
 * source file, with the address where that is not enough; or "extern".
 */
void symtab_tell_apart(struct symtab *table);

/* The innermost symbol that covers @address, or NULL: never merely the nearest. */
const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address);

void symtab_deinit(struct symtab *table);
