/*
 * The exported symbols of a file, found as the dynamic linker finds them: with no section header.
 */
#pragma once

#include "format/symbols/elffile.h"

/* Both belong to the file. */
struct dynamic_symbols {
	Elf_Data *symbols; /* for gelf_getsym(); NULL if there are none */
	struct bytes strings;
};

struct dynamic_symbols dynamic_symbols_find(const struct elf_file *file);
