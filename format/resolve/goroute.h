/*
 * The way from a frame in Go code to its caller. Go's .debug_frame leaves out the frame pointer
 * and is wrong where the runtime changes stacks, so rules are made from the pclntab instead.
 */
#pragma once

#include "format/resolve/content.h"

/* Sets the way of a new @site, or returns false if it is not in Go code. The lock is held. */
bool go_route_plan(struct content *content, struct site *site, const struct mapper *mapper);

/*
 * A frame-pointer chain skips the caller of a function that has no frame. Returns the offset of a
 * return address in the Go function that called @site's and that returns to @next; or 0 if the
 * code does not show which that is. @callee, the frame inside @site, may be NULL. Takes the lock.
 */
uint64_t go_route_skipped_caller(struct content *content, const struct site *callee,
				 const struct site *site, const struct site *next,
				 const struct mapper *mapper);

/* Whether the code before @caller calls another Go function than @callee's. Takes the lock. */
bool go_route_contradicts(struct content *content, const struct site *callee,
			  const struct site *caller, const struct mapper *mapper);
