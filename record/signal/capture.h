/* The capture of delivered signals and exit statuses, which comes with --syscalls. */
#pragma once

#include "record/capture.h"

struct tracer;

/* @context and @tracer must outlive it. */
struct capture *signal_capture_create(const struct capture_context *context, struct tracer *tracer,
				      bool wanted);
