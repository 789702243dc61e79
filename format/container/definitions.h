/* What a segment has defined so far, as a reader holds it. Index 0 of each table is NULL. */
#pragma once

#include "format/container/latenames.h"
#include "format/container/runinfo.h"
#include "format/model/event.h"

struct definitions {
	struct arena arena;
	VEC(const struct schema *) schemas;
	VEC(const struct task *) tasks;
	VEC(const struct cgroup *) cgroups;
	VEC(const struct module *) modules;
	VEC(const struct symbol *) symbols;
	VEC(const struct frame *) frames;
	VEC(const struct stack *) stacks;
	VEC(const char *) texts;
	VEC(struct function_code) code; /* by symbol id, as far as any has some */
	uint64_t newest_frame;

	const struct late_names *late_names; /* may be NULL */
	VEC(uint64_t) late_keys;	     /* by module id, as far as any has one */
	struct map late_symbols;	     /* by start: the latest that was made of a late name */
	uint64_t late_symbol_count;	     /* they have ids, but no place in @symbols */
};

/* Forgets everything. Needed before first use of a zeroed struct too. */
void definitions_reset(struct definitions *definitions);
void definitions_deinit(struct definitions *definitions);

/* Reads the body of a record, if @kind is that of a definition. */
bool definitions_read(struct definitions *definitions, uint64_t kind, struct cursor *in);

/* @id, if @table has such an entry. Otherwise it fails the cursor @in and gives 0. */
#define definition_id(table, id, in)                                               \
	({                                                                         \
		uint64_t wanted = (id);                                            \
		if (unlikely(wanted >= (table)->count)) {                          \
			cursor_fail(in, "something is used before it is defined"); \
			wanted = 0;                                                \
		}                                                                  \
		wanted;                                                            \
	})

/* That entry, or NULL. */
#define definition_at(table, id, in) ((table)->items[definition_id(table, id, in)])

/* The same for an id that is read from @in. */
#define definition_get(table, in) definition_at(table, cursor_varint(in), in)

/*
 * As cursor_varint(), for numbers whose lengths vary at random, such as the ids of stacks. Up to
 * four bytes are decoded without a branch on their length, which the processor would mispredict.
 */
static inline uint64_t varied_varint_get(struct cursor *in)
{
	uint32_t word;

	if (unlikely(cursor_left(in) < sizeof(word)))
		return cursor_varint(in);
	memcpy(&word, in->at, sizeof(word));
	word = le32toh(word);

	const uint32_t last_bytes = ~word & 0x80808080;

	if (unlikely(!last_bytes))
		return cursor_varint(in);
	in->at += __builtin_ctz(last_bytes) / 8 + 1;
	word &= last_bytes ^ (last_bytes - 1);
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	return (word & 0x3fff) | (word & 0x3fff0000) >> 2;
}

/* A signed number that must fit 32 bits. */
int32_t int32_get(struct cursor *in);
