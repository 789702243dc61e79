/*
 * The capture through perf_event_open: samples, tracepoints, and in every recording the task,
 * mapping and cgroup records. Each CPU has two buffers, so that a flood of events cannot crowd out
 * the records that all names depend on.
 */
#pragma once

#include "record/capture.h"
#include "record/perf/options.h"

/* Open it after the other captures: it adds the default event if the run has no source by then. */
struct capture *perf_capture_create(const struct capture_context *context,
				    const struct perf_options *options);
