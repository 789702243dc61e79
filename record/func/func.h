/* Function calls in kt-record. */
#pragma once

#include "format/base/buf.h"
#include "record/capture.h"

#define FUNC_PREFIX "func:"

struct tracer;

struct func_options {
	const struct strings *files; /* -x */
	struct strings types;	     /* --func-args */
	bool follows_pointers;
	bool failed_only;
	uint64_t least_duration;
};

/* Whether an item of -e, or the glob of --list, is about functions. */
static inline bool func_is_pattern(const char *item)
{
	return starts_with(item, FUNC_PREFIX);
}

/* All arguments must outlive the capture. */
struct capture *func_capture_create(const struct capture_context *context, struct tracer *tracer,
				    const struct func_options *options);

/* Describes the functions that match @pattern. None is an error. */
struct error *func_list(const char *pattern, const struct func_options *options,
			const struct target *target, const struct warner *warner, struct buf *out);
