/*
 * Limits on what an ELF file can make libelf and libdw allocate. Both believe any size that lies
 * within the file, and a sparse file of any length costs its owner nothing. Each check returns
 * NULL, or a string constant that says what is wrong with the file.
 */
#pragma once

#include "format/symbols/elffile.h"

/* How much larger than its real data anything may be that is read or expanded from a file. */
#define ELF_SLACK (1 * MiB)
#define ELF_MAX_COMPRESSION 64

#define ELF_TABLES_MAX_SIZE (1024 * MiB)

/* Whether @size bytes may be read from @file: at least half as many must be data, not holes. */
bool elf_limits_backed(const struct elf_file *file, uint64_t size);

/* Symbol, string, relocation and unwind tables, notes, and links to debug files. */
const char *elf_limits_check_tables(const struct elf_file *file);

/* The sections of DWARF that are not hidden. */
const char *elf_limits_check_dwarf(const struct elf_file *file);
