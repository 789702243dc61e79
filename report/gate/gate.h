/* kt-report --baseline: reads both sides, compares them and prints the result. */
#pragma once

#include "format/cli/reading.h"
#include "report/options.h"

struct error *gate_run(struct options *options, struct output *output, enum exit_status *status);
