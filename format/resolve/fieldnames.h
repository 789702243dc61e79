/* Adds to a tracepoint's data the kernel functions that its fields point to; see tracenames.h. */
#pragma once

#include "format/base/buf.h"
#include "format/base/map.h"
#include "format/resolve/kernel.h"

/* All zeroes is a new one. */
struct field_namer {
	struct map layouts; /* by the address of a schema */
	struct buf data;
};

void field_namer_deinit(struct field_namer *namer);

/* May change the data and flags of @event, which are then valid until the next call. */
void field_namer_apply(struct field_namer *namer, struct kernel *kernel,
		       const struct warner *warner, struct event *event);
