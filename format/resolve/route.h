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
