/*
 * A binary's call frame information, from .eh_frame and .debug_frame.
 *
 * libdw interprets it, which is slow, so it is asked once for each address and its answer is
 * kept as a compact rule. A binary has only a few hundred different ones.
 */
#pragma once

#include "format/resolve/unwind.h"
#include "format/symbols/elffile.h"
#include "format/symbols/extents.h"

struct cfi;

/*
 * Reads all that it will need of @file, which must outlive it, and of @debug, which it takes over
 * and which may be NULL. Fills @functions from .eh_frame. Returns NULL for a processor that kt
 * cannot unwind.
 */
struct cfi *cfi_create(struct elf_file *file, struct elf_file *debug, struct extents *functions);

/* Why a table was left out, as a string constant; or NULL. Accepts NULL. */
const char *cfi_problem(const struct cfi *cfi);

/* Accepts NULL. */
void cfi_destroy(struct cfi *cfi);

/* The rule at @address, as linked; or NULL. It lives as long as @cfi. */
const struct unwind_rule *cfi_find(struct cfi *cfi, uint64_t address);
