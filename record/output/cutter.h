/*
 * The sink of a recording that is left running: --keep and --switch-output.
 *
 * One writer encodes the whole recording. A **cut** ends its segment, restates the tasks that
 * exist, and sends the chunks that follow to a new place: the next file, or the next piece of the
 * ring. A cut that makes a file, rotated or dumped, closes a **part**. That waits for its ending,
 * and then goes to the finisher.
 *
 * Cuts are made at times on the events' clock, when the events reach them. So however far the
 * recorder is behind, a file holds what happened before it was asked for.
 */
#pragma once

#include "format/resolve/resolver.h"
#include "record/output/options.h"

struct captures;
struct outfile;

struct cutter_options {
	const struct continuous_options *continuous;
	/*
	 * FILE, opened with OUTFILE_ROTATE. For --switch-output, commit it before the run begins.
	 */
	struct outfile *output;
	int level, nice; /* as for a writer */
	bool quiet;
};

struct cutter;

struct cutter *cutter_create(const struct cutter_options *options);

/* Accepts NULL. */
void cutter_destroy(struct cutter *cutter);

/* It takes one run. */
struct event_sink *cutter_sink(struct cutter *cutter);

/*
 * Before the run begins: checks the options against it. @resolver, if any, is asked for late names.
 */
struct error *cutter_prepare(struct cutter *cutter, const struct run *run,
			     struct resolver *resolver);

/* These are for one other thread, while the sink is in use. */

/* SIGUSR2 came at @time. */
void cutter_request(struct cutter *cutter, uint64_t time);

/* Several times a second. Has @captures make a survey if a part waits for one. */
void cutter_tend(struct cutter *cutter, struct captures *captures);

/* The captures stop at @time. @signal is the one that killed the command, or 0. */
void cutter_stop(struct cutter *cutter, uint64_t time, int signal);

struct cutter_outcome {
	uint64_t files, bytes;
	uint64_t dropped; /* measured events that a full disk had no room for */
};

/* Any thread. */
struct cutter_outcome cutter_outcome(const struct cutter *cutter);

/* After the run has ended: says what became of the triggers and the dumps. */
void cutter_conclude(const struct cutter *cutter);
