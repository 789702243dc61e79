/* Room on disk for bytes that have to wait for what follows them. */
#pragma once

#include "format/base/error.h"

/* An empty file in $TMPDIR that has no name, and so vanishes with its descriptor. */
struct error *spool_create(int *fd);

/* Such a file, with all that is left to read from @from, which is called @name. */
struct error *spool_copy(int from, const char *name, int *fd);
