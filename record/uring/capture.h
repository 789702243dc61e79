/* The capture of io_uring's operations, which come with the syscall that submits them. */
#pragma once

#include "record/syscall/capture.h"

/* All three must outlive it. */
struct capture *uring_capture_create(const struct capture_context *context, struct tracer *tracer,
				     const struct syscall_options *options);
