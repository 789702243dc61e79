/* The names of the code in an ELF file, by address as linked. */
#pragma once

#include "format/symbols/elffile.h"
#include "format/symbols/symtab.h"

/* Adds what .symtab, .dynsym and .gnu_debugdata name. */
void elf_symbols_read(const struct elf_file *file, struct symtab *table);
