/*
 * --baseline-command: two builds, recorded in pairs of runs.
 *
 * kt-record then records nothing itself. It forks a recorder for each side's warm-up, one after the
 * other, and then the two recorders that write the traces. Each is an ordinary recorder with
 * --repeat, but for the points at which it waits for its partner: see partner.h.
 */
#pragma once

#include "format/base/error.h"
#include "format/model/run.h"

struct recorder;
struct record_options;

struct pair_options {
	struct strings command; /* the baseline's words and a NULL; empty if there are no pairs */
	const char *output;
	enum pair_mode mode;
	bool has_mode;
};

struct error *pair_parse_command(struct pair_options *options, const char *text);
struct error *pair_parse_mode(struct pair_options *options, const char *text);
struct error *pair_check_options(const struct record_options *options);

/* Records all runs, closes the destination, and sets the exit status if the command gave one. */
typedef struct error *record_function(struct recorder *recorder, int *status);

/*
 * Takes the place of @record, for a @recorder that has only its signals and its destination, and
 * one thread. Like fork() it returns in each of the processes, all of which should then exit.
 */
struct error *pair_record(struct recorder *recorder, record_function *record, int *status);
