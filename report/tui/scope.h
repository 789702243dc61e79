/* A part of the trace that the browser has been narrowed to, and the functions in it. */
#pragma once

#include <pthread.h>

#include "format/cli/reading.h"
#include "report/notices.h"
#include "report/options.h"
#include "report/samplelog.h"

/* Each is NULL or a text that the browser has interned, so equal ones have the same address. */
struct narrowing {
	const char *thread; /* "TID COMMAND" */
	const char *module;
	const char *time; /* as --time takes it */
};

/* One reading of the trace into a profile of functions. */
struct functions {
	struct trace_reader *reader; /* it owns the runs that the profile refers to */
	struct keyset keys;
	struct notices notices;
	struct profile profile;
	struct error *error;
	bool concluded;	     /* the reading's warnings have been given */
	struct buf warnings; /* those */

	/* Of the widest scope, whose profile the others weigh anew if they can. */
	struct sample_log log;
	struct narrowing weighed_for;
};

struct scope {
	struct scope *widest; /* may be itself */
	struct narrowing narrowing;
	struct options options; /* the command line's, narrowed; it owns none of what they own */
	struct functions *functions; /* its own or the widest's; NULL until they are needed */
	pthread_t thread;
	bool reads_ahead; /* @thread has not been joined, and @functions belong to it */
};

/* The first scope has no @widest and no narrowing. A time must be one that --time takes. */
void scope_init(struct scope *scope, struct scope *widest, const struct options *options,
		struct narrowing narrowing);
void scope_deinit(struct scope *scope);

/* Starts to read the functions of the widest scope on a thread, while the user looks at others. */
void scope_read_ahead(struct scope *widest);

/* Waits for that thread. Call it before any other reading, which shares the files' offsets. */
void scope_await(struct scope *widest);

/* Gives the scope its functions. Their weights are its own until another scope's are prepared. */
struct error *scope_prepare_functions(struct scope *scope, enum exit_status *status);

/* Whether all that @narrowing leaves out, @other leaves out in the same way. */
bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other);
