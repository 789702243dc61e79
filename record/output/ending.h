/*
 * What a file needs after its cut to stand alone: the waits, runs and calls that were going on at
 * the cut, and the late names of its JIT frames.
 *
 * An event is known only at its end. So after a cut the captures make a survey of what is still
 * going on, and until that has come through, any event that began before the cut is copied here.
 * What ends in between is seen as itself, and what does not is seen by the survey.
 */
#pragma once

#include "format/base/map.h"
#include "format/container/writer.h"
#include "record/output/ring.h"

struct ending {
	uint64_t cut_time;
	bool takes_late; /* events from before the cut; a rotated file leaves them to the next */
	struct chunk_list chunks;
	struct trace_writer *writer; /* NULL once it is finished */
	struct map copied;	     /* a set: an event may be surveyed, and then end */
	struct buf data;
};

/* Call ending_deinit() even after a failure. */
struct error *ending_init(struct ending *ending, const struct run *run, int level,
			  uint64_t cut_time, bool takes_late);

/* Takes any event from after the cut, with the parts that its kind implies. */
struct error *ending_add(struct ending *ending, const struct event *event);
struct error *ending_add_names(struct ending *ending, const struct late_name *names, size_t count);

/* Completes @chunks. */
struct error *ending_finish(struct ending *ending);

void ending_deinit(struct ending *ending);
