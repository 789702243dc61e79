/* A part of the trace that the browser has been narrowed to, and the reading of it. */
#pragma once

#include "format/cli/reading.h"
#include "report/notices.h"
#include "report/options.h"

/* Each is NULL or a text that the browser has interned, so equal ones have the same address. */
struct narrowing {
	const char *thread; /* "TID COMMAND" */
	const char *module;
	const char *time; /* as --time takes it */
};

/* The profile behind the screens of functions. */
struct functions {
	struct trace_reader *reader; /* it owns the runs that the profile refers to */
	struct keyset keys;
	struct notices notices;
	struct profile profile;
	struct buf warnings; /* of the reading */
};

struct scope {
	struct narrowing narrowing;
	struct options options; /* the command line's, narrowed; it owns none of what they own */
	struct functions *functions; /* NULL until they are first needed */
};

/* The time of @narrowing must be one that --time takes. */
void scope_init(struct scope *scope, const struct options *options, struct narrowing narrowing);
void scope_deinit(struct scope *scope);

/* Reads the trace, unless the scope has its functions already. */
struct error *scope_read_functions(struct scope *scope, enum exit_status *status);

/* Whether all that @narrowing leaves out, @other leaves out in the same way. */
bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other);
