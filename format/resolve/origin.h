/* Where the events come from, which decides what may be believed about them. */
#pragma once

#include "format/base/error.h"
#include "format/model/run.h"

struct origin {
	bool live; /* this machine, now */
	const struct run *run;
	const char *symfs;	 /* may be NULL */
	const struct arch *arch; /* NULL if kt cannot unwind it */
	bool has_stacks;	 /* some source has call chains */
	struct warner warner;	 /* says each message once */
};
