/* Where the events come from, which decides what may be believed about them. It never changes. */
#pragma once

#include "format/base/error.h"
#include "format/model/run.h"
#include "format/resolve/system.h"

struct origin {
	const struct system *system;
	const struct run *run;
	const char *symfs;	 /* may be NULL */
	const struct arch *arch; /* NULL if kt cannot unwind it */
	bool has_stacks;	 /* some source has call chains */
	bool has_futexes;	 /* some source needs the names of variables */
	bool keeps_source;	 /* frames get their trails */
	bool always_waits;	 /* no event goes on without a binary that is being loaded */
	uint64_t seed;		 /* of all fingerprints; random */
	struct warner warner;	 /* for the tracking thread only */

	struct mapping_watcher watcher; /* its function may be NULL */
};
