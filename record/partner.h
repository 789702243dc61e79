/*
 * Keeps the two recorders of --baseline-command in step. They meet: each sends a byte and waits for
 * the other's. When one stops, for whatever reason, the other starts no further run.
 *
 *   turns      meet, the first records, meet, the second records. The baseline is first in odd
 *              pairs, so a machine that drifts favours neither side.
 *   together   both prepare, meet, release their commands; then meet again before they finish
 *              their traces, which would disturb the command that still runs.
 *
 * With a NULL @partner, each function does nothing and succeeds.
 */
#pragma once

#include "format/model/run.h"
#include "record/signals.h"
#include "record/together.h"

struct partner {
	int socket;
	struct pairing pairing; /* of the current run */
	struct together together;
};

/* Starts the next pair. False if the recording is over instead. */
bool partner_await_turn(struct partner *partner, struct signals *signals);

/* Returns when @command, which is held, is to be released. The error is ECANCELED if never. */
struct error *partner_await_start(struct partner *partner, struct signals *signals, pid_t command);

/* Call it when the command has exited. */
void partner_await_end(struct partner *partner, struct signals *signals);

/* Call it when the run is written. */
void partner_end_turn(struct partner *partner, struct signals *signals);
