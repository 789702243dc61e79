/*
 * The pauses of a run, as the pipeline sees them.
 *
 * The captures stop and start a moment apart from each other, and some go on through a pause. So
 * each pause and resumption is a record in the order, and every event is held against those. A
 * pause is like the end of a recording and the start of another: a call that was under way is
 * unfinished, and a wait or a turn on a CPU is divided into the pieces outside it.
 */
#pragma once

#include "format/resolve/resolver.h"
#include "record/feed.h"

struct captures;
struct pauses;

/* Joins @captures, which are open and not yet started, and is destroyed with them. */
struct pauses *pauses_create(const struct run *run, struct captures *captures);

/* Any thread: a pause begins or ends at @time, or now if that is 0. */
void pauses_mark(struct pauses *pauses, bool paused, uint64_t time);

/*
 * Tracking thread, for each event in order. Leaves in @raw its last piece outside the pauses, or
 * RAW_NONE, and gives earlier pieces to @resolver. Accepts NULL for @pauses.
 */
struct error *pauses_screen(struct pauses *pauses, struct raw_event *raw,
			    struct resolver *resolver);
