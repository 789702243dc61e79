/* Decides, once for each place in a binary, how to get from a frame there to its caller. */
#pragma once

#include "format/resolve/content.h"

/* Sets the @way and @rule of a new @site. The caller holds the lock of @content. */
void route_plan(struct content *content, struct site *site, const struct mapper *mapper);

#define ROUTE_MAX_REACH 64

/*
 * Whether an instruction that ends at @end, or up to @reach bytes before it, is a direct call of
 * the function that @callee is in. Takes the lock.
 */
bool route_is_call(struct content *content, uint64_t end, size_t reach, const struct site *callee,
		   const struct mapper *mapper);

/*
 * Whether the return address @offset follows no call, but is the start of a function: makecontext()
 * and other makers of fibers put such a one at the root of a stack. With the content's lock held.
 */
bool route_is_planted(struct content *content, uint64_t offset, const struct mapper *mapper);
