/* Converts a perf.data on a thread of its own, so that a reader sees a kt trace in a pipe. */
#pragma once

#include "format/perfdata/convert.h"

struct perf_import;

/*
 * Takes over *@fd, whose magic has been read, and puts the pipe in its place. The descriptors in
 * @options are ignored. What it points to must outlive the import, whose thread calls the warner.
 */
struct error *perf_import_start(int *fd, struct perf_convert_options options,
				struct perf_import **import);

/* After the pipe has been closed, read or not: gives the outcome, and frees @import. */
struct error *perf_import_finish(struct perf_import *import, struct perf_findings *findings);
