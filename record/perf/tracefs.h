/* The kernel's catalogue of tracepoints. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/base/vec.h"

/*
 * Opens the folder "events". Where tracefs is not mounted, this makes a mount that is attached
 * nowhere: no one else sees it, and it goes with the descriptor.
 */
struct error *tracefs_open(int *events_fd);

/* Adds "SYSTEM:NAME" for each tracepoint that the two globs match, in order. */
void tracefs_match(int events_fd, const char *systems, const char *names, struct strings *found);

/* The number and the format text of @tracepoint, which is "SYSTEM:NAME". */
struct error *tracefs_describe(int events_fd, const char *tracepoint, uint64_t *id,
			       struct buf *format);
