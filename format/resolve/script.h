/* The frames of interpreted code, and their places among the interpreter's native frames. */
#pragma once

#include "format/resolve/site.h"

/*
 * raw_stack.script is an array of these, innermost first. Each run of frames ends with a step that
 * has no site, and says where the run belongs.
 */
struct script_step {
	const struct site *site; /* must outlive the resolver */
	uint64_t
		address; /* on the native stack, in the frame of the call that interprets the run */
	enum stack_cut cut; /* instead of an address: the run's outer frames are missing */
};

/* A function of a script. */
struct script_function {
	const char *file;
	const char *name; /* NULL if not known */
	uint32_t first_line, last_line;
};

/* The site of one line. Makes copies of the texts in @store. */
const struct site *script_site_create(struct site_store *store, uint64_t seed,
				      const struct script_function *function, uint32_t line);

struct walker;

/* Puts the walk's interpreted frames among the walker's sites. Returns the cut of the whole. */
enum stack_cut script_interleave(struct walker *walker, enum stack_cut cut);
