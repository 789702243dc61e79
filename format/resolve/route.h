/* Decides, once for each place in a binary, how to get from a frame there to its caller. */
#pragma once

#include "format/resolve/binary.h"

/* Sets the site's @way and @rule. @site is of @binary. */
void route_plan(struct binary *binary, struct site *site, const struct mapper *mapper);

/* Whether the instruction that ends at @end is a direct call of the function that @callee is in. */
bool route_is_call(struct binary *binary, uint64_t end, const struct site *callee,
		   const struct mapper *mapper);
