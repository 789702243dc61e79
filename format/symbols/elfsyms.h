/* The names of the code in an ELF file, by address as linked. */
#pragma once

#include "format/symbols/elffile.h"
#include "format/symbols/symtab.h"

/* Adds what .symtab, .dynsym and .gnu_debugdata name. */
void elf_symbols_read(const struct elf_file *file, struct symtab *table);

/* Without "@VERSION", which only .symtab spells out: stripping must not rename a function. */
struct bytes elf_symbol_name(const struct elf_file *file, const GElf_Shdr *table,
			     const GElf_Sym *symbol);
