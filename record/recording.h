/* One run, from the fork of the command to the end marker. */
#pragma once

#include "format/container/writer.h"
#include "format/model/shortfall.h"
#include "record/destination.h"
#include "record/options.h"
#include "record/output/cutter.h"
#include "record/partner.h"
#include "record/signals.h"

/* What the runs of one kt-record share. */
struct recorder {
	const struct record_options *options;
	struct signals signals;
	struct launcher launcher;
	struct partner *partner; /* the other side of --baseline-command, or NULL */
	bool is_warm_up;
	struct demand demand; /* of the last run's command */
	struct destination destination;
	/* The sink is the writer of one plain trace, or else the cutter. The other is NULL. */
	struct event_sink *sink;
	struct trace_writer *writer;
	struct cutter *cutter;
	struct warner warner, verbose;
	unsigned runs_begun;
	uint64_t measured;	    /* the samples, hits and calls of the runs that have ended */
	struct shortfall shortfall; /* of the same runs */
};

/*
 * Sets @totals, as far as it got. Their exit status is the command's, also where that is 126 or
 * 127 and there is an error; it is -1 if there was no command, or if we had to end it.
 */
struct error *record_run(struct recorder *recorder, struct run_totals *totals);
