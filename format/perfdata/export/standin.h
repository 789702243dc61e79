/*
 * A stand-in for code that perf cannot open: an ELF file of nothing but the names that a trace
 * has for it, laid end to end. All zeroes is an empty one.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/intern.h"
#include "format/model/defs.h"

struct standin {
	struct intern symbols; /* by start, size and name */
	VEC(uint64_t) offsets; /* by the same ids */
	struct buf table, names;
	uint64_t size;
};

/* Where @symbol begins in the stand-in. */
uint64_t standin_add(struct standin *standin, const struct symbol *symbol);

/* How much of a symbol's size it is given there. */
static inline uint64_t standin_extent(const struct symbol *symbol)
{
	return MIN(MAX(symbol->size, 1), 16 * MiB);
}

void standin_image(const struct standin *standin, struct buf *out);
void standin_deinit(struct standin *standin);
