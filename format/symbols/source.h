/*
 * Source lines and inlined frames for the frames of a trace.
 *
 * They are not in the trace. They come from files on this machine, or from debuginfod, and only
 * from those of the recorded build. Each distinct address is looked up once. One thread at a time.
 */
#pragma once

#include "format/base/error.h"
#include "format/model/defs.h"
#include "format/symbols/debuginfo.h"

struct source_finder;

/* @symfs, which may be NULL, is searched first. It and @warner must outlive the finder. */
struct source_finder *source_finder_create(const char *symfs, const struct warner *warner);

/* Accepts NULL. */
void source_finder_destroy(struct source_finder *finder);

/* NULL if nothing is known. The trail lives as long as the finder. */
const struct source_trail *source_finder_find(struct source_finder *finder,
					      const struct frame *frame);
