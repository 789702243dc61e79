/* The capture of syscalls. */
#pragma once

#include "record/capture.h"
#include "record/syscall/selection.h"

#define PAYLOAD_DEFAULT_BYTES 32
#define PAYLOAD_MAX_BYTES 32768

struct syscall_options {
	bool wanted; /* --syscalls */
	bool all;    /* ... without a list */
	struct selection selection;
	bool has_payload_bytes;
	uint32_t payload_bytes;
	bool no_payload;
};

/* Both must outlive it. */
struct capture *syscall_capture_create(const struct capture_context *context,
				       const struct syscall_options *options);

/* Adds the name of each syscall of this machine. */
void syscall_list(struct strings *names);
