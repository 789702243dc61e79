/*
 * Writes one part of a recording: a run of its own, made of segments that a writer has encoded.
 *
 * Room on the disk is reserved ahead of each write, so that the file can always be ended. Once a
 * chunk does not fit, the file is full: it drops that chunk and all later ones, and ends with a
 * LOST event that counts them.
 */
#pragma once

#include <pthread.h>

#include "format/base/outfile.h"
#include "format/container/chunk.h"

#define TRACE_FILE_MODE 0600

struct part_file {
	struct chunk_sink sink; /* takes DATA and NAMES chunks, from one thread at a time */
	struct outfile file;
	struct run *run;

	/* For any thread. */
	_Atomic uint64_t size;
	_Atomic bool full;

	/* The lock lets another thread name the file while it is written. */
	pthread_mutex_t lock;
	struct buf run_info, encoded;
	uint32_t sequence, segment;
	struct run_totals counted;
	uint64_t written_until; /* the latest end of an event in the file */
	struct chunk_tally dropped;
	bool ending; /* so it may use the reserve */
};

/* Takes @file and @run. Writes nothing yet. */
struct part_file *part_file_create(struct outfile *file, struct run *run);

/* Accepts NULL. A file that has no name vanishes. */
void part_file_destroy(struct part_file *part);

/* Writes the run's header, if the disk has room for that and for @room bytes more. */
struct error *part_file_begin(struct part_file *part, uint64_t room);

/* Writes the end marker, with @totals but for their counts, and waits for the disk. */
struct error *part_file_end(struct part_file *part, const struct run_totals *totals);

/* As outfile_move(). */
struct error *part_file_move(struct part_file *part, const char *path);

bool error_is_full_disk(const struct error *error);
