/*
 * The arguments of an SDT site, as the compiler wrote them into its note: a size and an assembler
 * operand each, such as "-4@8(%rdi,%rsi,4) 8@$5" or "8f@[sp, 16]".
 */
#pragma once

#include "format/base/util.h"

#define SDT_MAX_ARGS 12
#define SDT_NO_REGISTER 0xff

enum sdt_operand_kind {
	SDT_UNREADABLE,
	SDT_VALUE,  /* the sum itself */
	SDT_MEMORY, /* what lies at the sum */
};

/* What the symbol of an operand stands for. */
enum sdt_symbol_use {
	SDT_SYMBOL_ADDRESS,
	SDT_SYMBOL_LOW_BITS,  /* :lo12: */
	SDT_SYMBOL_IN_THREAD, /* @tpoff */
};

/* The sum of @offset, @symbol, @base and @index. Registers go by their 64-bit DWARF numbers. */
struct sdt_operand {
	enum sdt_operand_kind kind;
	uint8_t size; /* 1, 2, 4 or 8, even if it is unreadable */
	bool is_signed, is_float;

	int64_t offset;
	uint8_t base, index;
	uint8_t base_shift;  /* to the right, for %ah */
	uint8_t index_shift; /* to the left */
	bool index_32bit, index_signed;
	bool address_32bit;
	bool from_thread; /* the thread pointer is added */
	bool from_site;	  /* the address of the site is added; set when @symbol is resolved */

	struct bytes symbol; /* empty if there is none, and once it is resolved */
	enum sdt_symbol_use symbol_use;
	struct bytes text; /* the whole argument, for people */
};

struct sdt_args {
	size_t count;
	struct sdt_operand items[SDT_MAX_ARGS];
};

/* Never fails: what is not understood is SDT_UNREADABLE. @args points into @text. */
void sdt_args_parse(struct bytes text, uint16_t machine, struct sdt_args *args);
