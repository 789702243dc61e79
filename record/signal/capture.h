/* The capture of delivered signals and exit statuses, which comes with --syscalls. */
#pragma once

#include "record/capture.h"

struct tracer;

/*
 * @wanted has a SIGNAL_BIT() for each signal; without any, exit statuses are left out too. @context
 * and @tracer must outlive it.
 */
struct capture *signal_capture_create(const struct capture_context *context, struct tracer *tracer,
				      uint64_t wanted);
