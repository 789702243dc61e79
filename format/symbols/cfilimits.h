/*
 * Limits on what an unwind table can make libdw allocate. libdw keeps a rule for every register up
 * to the highest that a program names, and a copy of them all for each DW_CFA_remember_state, so
 * six bytes can cost it 2 GiB. Every program that it could run is therefore read here first.
 *
 * Each check returns NULL, or a string constant that says why the table must not be used.
 */
#pragma once

#include "format/symbols/elffile.h"
#include "format/symbols/extents.h"

/* Before dwarf_getcfi_elf(). If all is well, it lists the code of each FDE in @functions. */
const char *cfi_limits_check_eh_frame(const struct elf_file *file, struct extents *functions);

/* After dwarf_begin_elf(), which decompresses it. */
const char *cfi_limits_check_debug_frame(const struct elf_file *file);
