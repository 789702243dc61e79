/* The names of the code and the variables in an ELF file, by address as linked. */
#pragma once

#include "format/symbols/elffile.h"
#include "format/symbols/symtab.h"

/*
 * Adds what .symtab, .dynsym and .gnu_debugdata name. If the file is beyond a limit, it adds
 * nothing and returns a string constant that says why; otherwise NULL.
 */
const char *elf_symbols_read(const struct elf_file *file, struct symtab *table);

/* The same, but leaves most names in @file's memory, so @file must stay open as long as @table. */
const char *elf_symbols_borrow(const struct elf_file *file, struct symtab *table);

/* Adds the writable variables of .symtab and .dynsym, or nothing if the file is beyond a limit. */
void elf_variables_read(const struct elf_file *file, struct symtab *table);

/* Without "@VERSION", which only .symtab spells out: stripping must not rename a function. */
struct bytes elf_symbol_name(const struct elf_file *file, const GElf_Shdr *table,
			     const GElf_Sym *symbol);

/* How many bytes of names may be copied from @table. Its entries can all share one long string. */
size_t elf_symbol_names_budget(const struct elf_file *file, const GElf_Shdr *table);
