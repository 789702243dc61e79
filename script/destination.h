/* Where the output goes: stdout, or the file of -o. */
#pragma once

#include "format/base/outfile.h"
#include "script/sink.h"

struct destination {
	struct output output;
	bool owned; /* there is a @file */
	struct outfile file;
};

/* Refuses binary output to a terminal, and output that would destroy an input. Opens nothing. */
struct error *destination_check(const struct script_options *options);

struct error *destination_open(struct destination *destination,
			       const struct script_options *options);

/* Writes what is left and, for a SINK_ATOMIC format, puts the file in its place. */
struct error *destination_commit(struct destination *destination);

/* Without a commit, a SINK_ATOMIC format leaves nothing behind. Accepts all zeroes. */
void destination_close(struct destination *destination);
