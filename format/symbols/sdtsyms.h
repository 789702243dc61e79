/* Gives numbers to the symbols that SDT operands name, as in counter(%rip). */
#pragma once

#include "format/base/intern.h"
#include "format/symbols/sdt.h"

/* Set the first two members and zero the rest. The symbols are read at first need. */
struct sdt_symbols {
	const struct elf_file *file;
	const char *path; /* for finding its debug file */

	bool loaded;
	struct intern names;
	VEC(uint32_t) newest; /* by the number of a name: 1 + an index into @all */
	VEC(struct sdt_symbol) all;
};

/* The arguments of @site, none with a symbol left. One that is not certain is unreadable. */
void sdt_site_args(struct sdt_symbols *symbols, const struct sdt_site *site, struct sdt_args *args);

void sdt_symbols_deinit(struct sdt_symbols *symbols);
