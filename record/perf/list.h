/* The counter events and tracepoints that this machine offers. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/base/vec.h"

/* Appends a line for each one that @glob, which may be NULL, matches. */
void perf_list(struct buf *out, const char *glob, const struct warner *warner);

/* Adds each tracepoint whose whole name, "SYSTEM:NAME", @glob matches. */
void perf_match_tracepoints(const char *glob, struct strings *names, const struct warner *warner);

/* The error for a name that nothing claimed, with the nearest names. */
RETURNS_ERROR struct error *perf_unknown_event(const char *name);
