/* The names of a process's global and static variables. */
#pragma once

#include "format/resolve/walk.h"

/*
 * "NAME" or "NAME+0xOFFSET", in the walker's scratch memory; empty if no symbol covers @address.
 * Like a walk, it may have to be tried again once a binary is loaded.
 */
struct bytes variable_name(struct walker *walker, uint64_t address);
