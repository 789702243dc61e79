/* A part of the trace that the browser has been narrowed to, and the passes over it. */
#pragma once

#include "report/tui/pass.h"

/* Each is NULL or a text that the browser has interned, so equal ones have the same address. */
struct narrowing {
	const char *thread; /* "TID COMMAND" */
	const char *module;
	const char *time; /* as --time takes it */
};

/* A pass that runs on a thread of its own while the user looks at the screen. */
struct read_ahead {
	struct scope *scope; /* NULL if there is none */
	uint32_t gathers;
	pthread_t thread;
	_Atomic bool cancelled;
};

struct scope {
	struct scope *widest; /* may be itself */
	struct narrowing narrowing;
	struct options options; /* the command line's, narrowed; it owns none of what they own */
	VEC(struct pass *) passes;

	/* Only of the widest scope. */
	struct narrowing weighed_for; /* its profile, which the others weigh anew if they can */
	struct read_ahead ahead;
};

/* The first scope has no @widest and no narrowing. A time must be one that --time takes. */
void scope_init(struct scope *scope, struct scope *widest, const struct options *options,
		struct narrowing narrowing);
void scope_deinit(struct scope *scope);

/* Starts to read what the next screens of @scope may want, unless that is under way or done. */
void scope_read_ahead(struct scope *scope);

/* Call it before any other reading, which would share the offsets of the files. */
void scope_stop_reading_ahead(struct scope *scope);

/*
 * Finds a pass that has gathered @what, one GATHER_ bit, or else reads the trace. A profile has
 * the weights of @scope until another scope's is asked for.
 */
struct error *scope_gather(struct scope *scope, uint32_t what, struct pass **pass,
			   enum exit_status *status);

/* Whether all that @narrowing leaves out, @other leaves out in the same way. */
bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other);
