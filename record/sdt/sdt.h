/* SDT probes in kt-record. */
#pragma once

#include "format/base/buf.h"
#include "record/capture.h"

struct tracer;

struct sdt_options {
	struct strings files; /* -x */
	struct strings types; /* --sdt-args */
	bool no_payload;
};

/* Whether an item of -e, or the glob of --list, is about SDT probes. */
bool sdt_is_pattern(const char *item);

/* Both arguments must outlive the capture. */
struct capture *sdt_capture_create(const struct capture_context *context, struct tracer *tracer,
				   const struct sdt_options *options);

/* Describes the probes that match @pattern. If sdt_is_pattern(), none is an error. */
struct error *sdt_list(const char *pattern, const struct sdt_options *options,
		       const struct target *target, const struct warner *warner, struct buf *out);
