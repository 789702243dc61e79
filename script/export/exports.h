/* The formats for other tools, and for kt itself. */
#pragma once

#include "script/sink.h"

extern const struct sink_ops folded_sink, flamegraph_sink, pprof_sink, chrome_sink, perf_sink,
	rewrite_sink;
