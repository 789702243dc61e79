/*
 * Takes the probes out of a file before anyone overwrites it.
 *
 * A probe belongs to an inode and an offset. After `cp new old` the kernel would plant it in the
 * middle of the new program's instructions. A lease makes the writer wait until that cannot happen.
 */
#pragma once

#include "record/sdt/attach.h"

struct guard;

/* Until guard_stop(), @uprobes belongs to its thread. NULL if there can be no thread. */
struct guard *guard_start(struct uprobes *uprobes);

/* Accepts NULL. Afterwards uprobes_has_file() tells which files were given up. */
void guard_stop(struct guard *guard);
