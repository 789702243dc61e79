/* perf's "tracing data": the format files of tracefs, wrapped as trace-cmd wraps them. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"

/* @name is "system:event". Neither it nor @format outlives the call. */
typedef void perf_tracing_visit(void *context, uint64_t id, const char *name, struct bytes format);

void perf_tracing_read(struct cursor *in, perf_tracing_visit *visit, void *context);

/* The number on a format's "ID:" line. False if it has none. */
bool perf_tracing_format_id(struct bytes format, uint64_t *id);

/* To write it: begin, add exactly @count formats, and end. */
void perf_tracing_begin(struct buf *out, uint32_t count);
void perf_tracing_add(struct buf *out, const char *name, struct bytes format);
void perf_tracing_end(struct buf *out);
