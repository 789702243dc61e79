/* The cutter's state, and the steps of a cut. Only for the files of the cutter. */
#pragma once

#include <stdatomic.h>

#include "record/output/cutter.h"
#include "record/output/finisher.h"
#include "record/output/inventory.h"
#include "record/output/trigger.h"

/* More pieces would follow --keep more closely, but each one restates all tasks. */
#define PIECES_PER_RING 8

#define NEVER UINT64_MAX

struct cutter {
	struct event_sink sink;
	struct cutter_options options;
	const struct continuous_options *limits;
	char *base; /* the path of FILE */
	bool keeps;
	uint64_t ring_size;
	struct resolver *resolver;
	struct run *run;

	struct trace_writer *writer;
	struct inventory inventory;
	struct trigger trigger;
	struct finisher finisher;

	/* Where the writer's chunks go: a file, or the last piece of the ring. */
	struct part_file *file;
	struct ring ring;
	const _Atomic uint64_t *size; /* of either */
	uint64_t full_size;	      /* at which it is cut */

	uint64_t now;	       /* how far the events have come */
	uint64_t due_time;     /* of the next cut by age */
	uint64_t retry_time;   /* before which a cut that found no room is not tried again */
	uint64_t opening_size; /* of the current file, once it had restated the tasks */
	uint64_t parts;
	VEC(struct closed_part *) closed; /* that wait for their endings, oldest first */
	bool told_full, told_short;

	/* Shared with the thread that has the signals and the captures. */
	_Atomic uint64_t request_time, last_request_time; /* of the signals that wait for a cut */
	_Atomic uint64_t stop_time;
	_Atomic uint64_t closed_number;		       /* of the last part that was closed */
	_Atomic uint64_t surveyed_number, survey_time; /* of the last that has had its survey */
	int fatal_signal;
};

/* cut.c: what rotation and dumps share. */

/* The header of the next part. */
struct run *cut_describe_part(const struct cutter *cutter, uint64_t start_time);

/* The part ends now. Its ending is collected until a survey that begins after this is through. */
struct error *cut_close_part(struct cutter *cutter, struct closed_part closed);

/* False while too many parts are unwritten. */
bool cut_may_close_part(const struct cutter *cutter);

/* Hands the oldest @count closed parts to the finisher. */
struct error *cut_submit_closed(struct cutter *cutter, size_t count);

/* The same for those whose endings are complete. */
struct error *cut_submit_surveyed(struct cutter *cutter);

/* The time of the oldest event that may still get into a file. */
uint64_t cut_oldest_time(const struct cutter *cutter);

/* Sends the writer to @chunks, beginning with the tasks that exist. */
struct error *cut_restate(struct cutter *cutter, struct chunk_sink *chunks);

/* A cut answers the signals that came before it. Those that came since will share the next. */
void cut_settle_request(struct cutter *cutter);

/* rotation.c: --switch-output. */

struct error *rotation_begin(struct cutter *cutter);

/* If there is no room for the next file, the current one goes on, or goes on counting its loss. */
struct error *rotation_cut(struct cutter *cutter);

/* keep.c: --keep. */

struct error *keep_start_piece(struct cutter *cutter);

/* When the waiting trigger's dump is cut: early, if its aftermath would fill half of the ring. */
uint64_t keep_trigger_due_time(const struct cutter *cutter);

/* Closes the dumps that are due, and starts a piece. */
struct error *keep_cut(struct cutter *cutter);

/* At the end of the recording: the dumps that still wait, and the last one. */
struct error *keep_close_last_dumps(struct cutter *cutter);
