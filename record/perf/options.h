/* What the command line says about sampling. */
#pragma once

#include "format/base/util.h"

#define FREQUENCY_MAX UINT64_MAX /* -F max */

struct perf_options {
	uint64_t frequency, period; /* 0 if not given */
	bool off_cpu;
	bool keep_default; /* it is sampled unless -e names another event to sample */
};
