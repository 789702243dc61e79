/*
 * A recording that is left running is written as several runs, each in a file of its own: its
 * parts. Rotated files follow each other without a gap or an overlap. Dumps may have either.
 */
#pragma once

#include "format/base/util.h"

/* The numbers are the format's. */
enum dump_cause {
	DUMP_NONE,    /* the part is a rotated file */
	DUMP_SIGNAL,  /* SIGUSR2 */
	DUMP_TRIGGER, /* --dump-on */
	DUMP_END,     /* of the recording */
	DUMP_CRASH,   /* the same, where a signal killed the command */
	DUMP_OTHER,   /* a cause that only a newer kt knows */
};

/* Starts the note in which a dump tells people why it was made. */
#define NOTE_DUMP "dumped "

struct run_part {
	uint64_t recording;	  /* random, and shared by all parts; 0 if the run is no part */
	uint64_t number;	  /* 1, 2, 3, ... */
	uint64_t recording_start; /* the run's own start time is that of the part */
	enum dump_cause cause;
	uint64_t cause_time; /* when a dump was asked for; 0 in a rotated file */
};
