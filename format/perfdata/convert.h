/* Turns a perf.data into the events of one run, by the steps that the recorder takes. */
#pragma once

#include "format/model/sink.h"
#include "format/perfdata/findings.h"

struct perf_convert_options {
	int in;	    /* a file or a pipe, read as far as the end of its magic */
	int cancel; /* reading ends once this is readable; may be -1 */
	struct event_sink *sink;
	unsigned workers; /* of the resolver */
	const char *name;
	const char *symfs; /* may be NULL */
	struct warner warner;
	/* How much may wait to be sorted before the older half goes on; 0 for the default. */
	size_t sort_memory;
};

/* Whether an input that begins with @start is a perf.data, of whatever kind. */
bool perf_data_recognise(struct bytes start);

/* An error if it is a kind that kt does not read. */
struct error *perf_data_check_magic(struct bytes start, const char *name);

/* Damage is no error. It goes to @findings, and the run is marked as salvaged. */
struct error *perf_data_convert(const struct perf_convert_options *options,
				struct perf_findings *findings);
