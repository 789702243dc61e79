/* Source lines and inlined calls from the DWARF of one file, by address as linked. */
#pragma once

#include <elfutils/libdw.h>

#include "format/base/intern.h"
#include "format/model/defs.h"
#include "format/symbols/elffile.h"

struct debuginfo;

bool debuginfo_is_in(const struct elf_file *file);

/*
 * The build-id of the file that dwz moved part of @file's DWARF to, and its name; or empty.
 * With dwz -5 it is a checksum, which that file gives for itself too.
 */
struct bytes debuginfo_supplement(const struct elf_file *file, const char **name);

/*
 * Both files must outlive it, and @supplement may be NULL. Returns NULL if there is no DWARF, or
 * if that is beyond the limits or cannot be read, which sets the file's refusal.
 */
struct debuginfo *debuginfo_create(struct elf_file *file, struct elf_file *supplement);

/* The same, but it also reads the lists that say where variables are. */
struct debuginfo *debuginfo_create_with_locations(struct elf_file *file,
						  struct elf_file *supplement);

/* The entry of the function that starts at @address. False if there is none. */
bool debuginfo_function(struct debuginfo *info, uint64_t address, Dwarf_Die *function);

/* The entry that the next unit's functions are under. @cursor starts as NULL. */
bool debuginfo_next_unit(struct debuginfo *info, Dwarf_CU **cursor, Dwarf_Die *unit);

/* Accepts NULL. */
void debuginfo_destroy(struct debuginfo *info);

/* Why some of it could not be read so far, or NULL. Valid until the next call with @info. */
const char *debuginfo_problem(const struct debuginfo *info);

/* NULL if nothing is known. The trail and its strings are kept in @store. */
struct source_trail *debuginfo_find(struct debuginfo *info, uint64_t address, struct intern *store);
