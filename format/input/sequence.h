/* The steps of all inputs, one after another. What trace_reader_next() and _scan() stand on. */
#pragma once

#include "format/container/decoder.h"
#include "format/container/walker.h"
#include "format/input/open.h"

struct read_progress {
	uint64_t began, next_due;
	uint64_t done; /* the bytes of the files that are closed */
	bool shown;
};

struct sequence {
	const struct reader_options *options;
	const struct input_files *files;
	struct trace_summary summary;
	bool skim, announce_idle;
	VEC(uint64_t) run_ends; /* by run number - 1, if they were looked for */

	uint32_t next_input; /* among the files */
	bool open;
	struct input input;
	struct chunk_walker walker;
	/* Of an import, which uses only the @run of @walker. */
	enum step import_step;	   /* the last one */
	struct event_batch *batch; /* of STEP_DATA */
	uint64_t segments;	   /* begun so far */
	uint32_t repeats;	   /* as in struct chunk_origin */
	bool passed_over;	   /* the file's events are not read */
	struct read_progress progress;

	VEC(struct late_names *) late_names; /* the last are those of @named_run */
	const struct run *named_run,
		*hurried_run; /* the latest that was looked ahead in, and not */
};

/* The one that is being read. */
static inline const struct input_file *sequence_file(const struct sequence *sequence)
{
	return &sequence->files->items[sequence->input.index];
}

/* Gives STEP_INPUT_END only after the last input. The details are in @walker. */
struct error *sequence_next(struct sequence *sequence, enum step *step);

/* Gives what came with STEP_DATA to @segment. */
void sequence_feed(struct sequence *sequence, struct segment *segment);

/* Leaves the rest of the current input unread. */
struct error *sequence_close_input(struct sequence *sequence);

void sequence_deinit(struct sequence *sequence);

/* Before the first step: finds @run_ends, if --time has a use for them. */
struct error *sequence_find_run_ends(struct sequence *sequence);

/* After the last step: warns of the parts of the filter that matched nothing, and refuses a field
 * that no event has. */
struct error *sequence_check_matches(const struct sequence *sequence);

/* After the walker has begun a run or resumed one: settles which of the file's events count. */
struct error *series_begin_part(struct sequence *sequence);

/* After it has ended a part that another follows. */
struct error *series_end_part(struct sequence *sequence);

/* trace_reader_scan(). */
struct error *sequence_scan(struct sequence *sequence, unsigned threads, const struct scan_ops *ops,
			    void *context);
