/* What a reader has to say of the parts of continuous recordings that it has read. */
#pragma once

#include "format/container/summary.h"

/* Warns of series whose ends are missing, and of parts whose events were counted twice. */
void parts_warn(const struct trace_summary *summary);
