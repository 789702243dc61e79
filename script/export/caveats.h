/* What someone who is handed only an export must know of the trace behind it. */
#pragma once

#include "format/container/summary.h"

/* Adds a sentence for each way in which events are missing. */
void caveats_list(const struct trace_summary *summary, struct strings *caveats);
