/*
 * Completes files on a thread of its own, in the order of their cuts, so that the recording never
 * waits for a dump to be written or for a file to reach the disk.
 */
#pragma once

#include "format/base/pool.h"
#include "record/output/archive.h"
#include "record/output/ending.h"

/* A part that has been cut off the recording. */
struct closed_part {
	/* A rotated file has its events already. The next one takes the name FILE after it. */
	struct part_file *file, *successor;
	/* A dump has them in memory, and its file is made for this run. */
	struct ring pieces;
	struct run *run;

	uint64_t number;
	uint64_t survey_time; /* when the survey for its ending was over; 0 until then */
	struct ending ending;
	struct run_totals totals; /* but for the counts */

	struct work work;
	struct finisher *finisher;
};

void closed_part_destroy(struct closed_part *part);

struct finisher {
	struct outfile *output; /* FILE, which the last dump becomes */
	bool quiet;
	struct archive archive;
	struct pool *pool;

	/* For any thread. */
	_Atomic uint64_t submitted, done;
	_Atomic uint64_t files, bytes;
	_Atomic uint64_t failed_dumps;
	_Atomic uint64_t dropped; /* measured events that a full disk had no room for */
	_Atomic(struct error *) error;
};

/* @base is the path of @output. Both must outlive @finisher. */
void finisher_init(struct finisher *finisher, struct outfile *output, const char *base,
		   uint64_t max_files, bool quiet);

/* Takes @part, whose ending is finished. */
void finisher_submit(struct finisher *finisher, struct closed_part *part);

/*
 * Hands over the first failure that ends the recording. That of a dump in mid-recording does not.
 */
struct error *finisher_take_error(struct finisher *finisher);

/* Waits until all is written, and does the same. */
struct error *finisher_wait(struct finisher *finisher);

void finisher_deinit(struct finisher *finisher);
