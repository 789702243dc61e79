/*
 * Brings the stacks of a segment to the source level, for --inline, source lines and --source,
 * and shortens them for --max-stack. Every view and format then takes the new stacks as usual.
 */
#pragma once

#include "format/base/error.h"
#include "format/model/event.h"

enum source_want {
	WANT_LINES = 1 << 0,   /* frames get their file and line */
	WANT_INLINES = 1 << 1, /* and those of inlined functions are added */
	WANT_TRAILS = 1 << 2,  /* frames get their trail, with code, for a writer to store */
};

struct source_request {
	uint32_t wants;
	uint32_t max_stack; /* only so many recorded frames are kept, the innermost; 0 for all */
	/* For a frame whose trail is not in the trace. Called on any thread; may return NULL. */
	const struct source_trail *(*find)(void *context, const struct frame *frame);
	void *context;
};

struct inliner;

/* NULL if @request asks for nothing. It must outlive the inliner. */
struct inliner *inliner_create(const struct source_request *request);

/* Accepts NULL. */
void inliner_destroy(struct inliner *inliner);

/* Frees all that it has made, before the next segment. Accepts NULL. */
void inliner_reset(struct inliner *inliner);

/* Replaces the stacks of @event. The new symbols, frames and stacks have ids of their own. */
void inliner_apply(struct inliner *inliner, struct event *event);
