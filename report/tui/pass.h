/* One pass over the trace, and what the browser keeps of it to fill several screens. */
#pragma once

#include <pthread.h>

#include "format/cli/reading.h"
#include "report/annotate/annotation.h"
#include "report/options.h"
#include "report/samplelog.h"
#include "report/summary.h"

/* What a pass gathers. */
enum {
	GATHER_SUMMARY = 1 << 0,   /* @summary, which holds the rows of several other views */
	GATHER_FUNCTIONS = 1 << 1, /* @profile */
	GATHER_LOG = 1 << 2,	   /* also @log */
	GATHER_CODE = 1 << 3,	   /* @annotator */
};

struct pass {
	uint32_t gathers;
	struct reader_options inputs; /* a copy, with a warner of its own */
	struct trace_reader *reader;  /* it owns the runs that the rest refers to */
	struct notices notices;
	struct error *error;
	bool concluded;	     /* reading_conclude() has been called */
	struct buf warnings; /* the lines of the reader, and then those of that call */
	pthread_mutex_t warnings_lock;

	struct summary summary;
	struct keyset keys;
	struct profile profile;
	struct sample_log log;
	struct hits hits;
	struct annotator annotator;
};

/* Reads the trace, on any thread. A failure is kept in the result. @options must outlive it. */
RETURNS_NONNULL struct pass *pass_run(struct options *options, uint32_t gathers);
void pass_destroy(struct pass *pass);

/*
 * Returns a copy of its failure. Otherwise completes its warnings, and raises @status for damage.
 */
struct error *pass_conclude(struct pass *pass, enum exit_status *status);

/* What precedes a view's tables: its warnings on standard error, and its notices. */
void pass_print_notices(const struct pass *pass, const struct style *style, struct output *output);
