/*
 * Groups the chunks of one input into runs and segments, and accounts for all that is missing.
 * It gives a data chunk only if every earlier one of its segment was given.
 */
#pragma once

#include "format/container/stream.h"
#include "format/container/summary.h"
#include "format/query/filter.h"

enum step {
	STEP_RUN_BEGIN,
	STEP_DATA,
	STEP_SEGMENT_END,
	STEP_RUN_END,
	STEP_INPUT_END,
};

struct chunk_walker {
	/* Set by the caller; the rest starts zeroed. */
	struct chunk_stream stream;
	struct trace_summary *summary; /* takes the runs, the damage and the chunk counts */
	/* Segments outside its window may be left out, and unchecked. */
	const struct filter *filter;
	uint32_t input; /* the file's place among those that are read */
	uint32_t given; /* for the runs' @input */
	/* For rotated files: the run that this one goes on with, and whether the next will too. */
	struct run *resumed;
	bool followed;
	struct run_totals earlier; /* of the run's parts that have ended */

	/* For the caller to read. */
	struct run *run;    /* of the last step */
	uint64_t run_id;    /* in its chunks; a resumed run has that of its first part */
	struct chunk chunk; /* of STEP_DATA */
	const struct run *run_with_names; /* the last one that had a NAMES chunk */

	bool looked, found; /* @chunk was read, and waits to be dealt with */
	bool in_run, in_segment;
	uint32_t sequence; /* the next one expected */
	uint64_t last_time;
	size_t segment_size;
	struct damage damage; /* the stretch being passed over, if it has a cause */
};

struct error *chunk_walker_next(struct chunk_walker *walker, enum step *step);

/* After STEP_RUN_BEGIN: goes on at a later chunk of the run. False if the input cannot seek. */
bool chunk_walker_seek(struct chunk_walker *walker, uint64_t offset, uint32_t sequence);
void chunk_walker_deinit(struct chunk_walker *walker);

/* The error for a chunk, record or event that must be understood and is not. */
RETURNS_ERROR struct error *error_unknown_kind(const char *input_name, uint64_t kind);
