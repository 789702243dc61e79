/* The command line of kt-report. */
#pragma once

#include "format/input/reader.h"
#include "format/span/spec.h"
#include "report/overhead.h"

enum action {
	ACTION_REPORT,
	ACTION_COMPARE,
	ACTION_FOCUS,
	ACTION_ANNOTATE,
	ACTION_SPANS,
	ACTION_SUMMARY,
	ACTION_STATES,
	ACTION_WAITS,
	ACTION_PROCESSES,
	ACTION_IO,
	ACTION_HEADER,
	ACTION_STATS,
	ACTION_COUNTERS,
	ACTION_BUILDIDS,
	ACTION_VERIFY,
	ACTION_HELP,
	ACTION_VERSION,
};

struct options {
	enum action action;
	bool tui; /* the browser opens at the view of @action */
	struct reader_options reader;
	unsigned threads;
	struct style style;
	struct keyset keys;
	const struct field_ref *sum; /* may be NULL */
	bool header;
	struct overhead_options overhead;
	bool exact_labels;
	const char *symbol; /* the function that the view is about, as it was typed */

	struct span_spec span;
	uint64_t slowest;

	struct strings baselines;
	double fail_above;    /* percent; NAN if there is no gate */
	struct strings gated; /* the items of --gate */
	bool exact_counts;
	bool has_percent_limit, has_slowest;
};

/* Fills a zeroed @options, which needs options_deinit() even after an error. */
struct error *options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

/* A number from 0 to @most, which may end in "%". The error names @option. */
struct error *options_parse_percent(const char *option, const char *text, double most,
				    double *value);

extern const char options_help[];
