/* Converts a perf.data on a thread of its own, and hands its events to a reader in batches. */
#pragma once

#include "format/container/eventbatch.h"
#include "format/perfdata/convert.h"

struct perf_import;

/*
 * Takes over @options.in, whose magic has been read, even if it fails. Sets the sink, the workers
 * and @cancel itself. What @options points to must outlive the import, whose thread calls the
 * warner.
 */
struct error *perf_import_start(struct perf_convert_options options, struct perf_import **result);

/* Whether the next of these three calls would have to wait. */
bool perf_import_is_idle(struct perf_import *import);

/* First this: the run, for the caller to destroy; or NULL if the import has failed. */
struct run *perf_import_take_run(struct perf_import *import);

/* Then this, until it gives NULL. The caller destroys each batch. */
struct event_batch *perf_import_take_batch(struct perf_import *import);

/* Then this. False if the import has failed. */
bool perf_import_totals(struct perf_import *import, struct run_totals *totals);

/* At any time: stops it, gives the outcome, and frees @import. */
struct error *perf_import_finish(struct perf_import *import, struct perf_findings *findings);
