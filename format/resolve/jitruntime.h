/* The runtimes that kt knows to compile code, and what makes each of them name it. */
#pragma once

#include "format/resolve/space.h"

struct jit_runtime {
	const char *files[3]; /* a process that runs it maps one of these */
	const char *advice;   /* a warning for when its code has no names */
	bool names_late;      /* it writes its map at exit, or on demand */
};

/* NULL if @space has none of them. */
const struct jit_runtime *jit_runtime_in(const struct space *space);
