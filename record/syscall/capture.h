/* The capture of syscalls. */
#pragma once

#include "format/base/buf.h"
#include "record/capture.h"
#include "record/syscall/subset.h"

#define PAYLOAD_DEFAULT_BYTES 32
#define PAYLOAD_MAX_BYTES 32768

struct tracer;

struct syscall_options {
	bool wanted; /* --syscalls */
	struct subset subset;
	bool has_payload_bytes;
	uint32_t payload_bytes;
	bool payload_is_shared; /* --payload-bytes means something without syscalls too */
	bool no_payload;
	struct strings paths;	 /* -P */
	bool failed;		 /* --failed */
	uint64_t least_duration; /* --duration, in nanoseconds */
	bool environment;	 /* --environment */
};

/* All three must outlive it. */
struct capture *syscall_capture_create(const struct capture_context *context, struct tracer *tracer,
				       const struct syscall_options *options);

/* Appends a line for each syscall that @glob, which may be NULL, matches. */
void syscall_list(struct buf *out, const char *glob);
