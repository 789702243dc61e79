/* A process's arguments as an event holds them: each word ends in a NUL. */
#pragma once

#include "format/base/buf.h"

/* Appends the bytes of its memory. If they are @cut, the last word ends in "...". */
void argv_put(struct buf *out, struct bytes memory, bool cut);
