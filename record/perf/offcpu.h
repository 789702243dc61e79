/*
 * --off-cpu. The kernel takes a sample, with its stack, whenever a thread leaves a CPU, and tells
 * when the thread is back. The sample waits here until then, and leaves with the time between as
 * its period.
 *
 * Samples and switch records are also made for preemptions, so their losses say little about how
 * many sleeps are missing. A second event therefore writes one small mark for each sleep. The
 * kernel counts the marks that it drops, and each that arrives ends as a sample or as a loss.
 *
 * Worker thread only. All zeroes is an empty table.
 */
#pragma once

#include "format/base/map.h"
#include "format/resolve/raw.h"

struct off_cpu {
	struct map sleepers;	 /* by tid */
	struct map exits;	 /* the time, by tid: a thread's last switch comes after its EXIT */
	struct sleeper *leaving; /* what the last event given out points into */
	struct map_entry *cursor;
	bool finished;
	_Atomic bool survey_wanted; /* any thread may set it */
	struct schema gap; /* only its address counts: that of the doubts of batch_add_doubt() */
	uint64_t gap_end;  /* marks and switch records up to this time may be missing */
};

/* Takes a sample of the switch event, or a RAW_SWITCH. Leaves RAW_NONE, a finished sample or a
 * loss. */
void off_cpu_filter(struct off_cpu *off_cpu, struct raw_event *raw);

/* Takes a mark, and leaves RAW_NONE. */
void off_cpu_mark(struct off_cpu *off_cpu, struct raw_event *raw);

/* As feed.observe. */
void off_cpu_see_loss(struct off_cpu *off_cpu, struct raw_event *raw);

/* Takes note of a FORK or EXIT. They may come early, and twice. */
void off_cpu_see_task(struct off_cpu *off_cpu, const struct raw_event *raw);

/* Gives, one by one, the threads that are still blocked at @time. */
bool off_cpu_finish(struct off_cpu *off_cpu, uint64_t time, struct raw_event *raw);

/* The same as interim events, once after @survey_wanted was set. Their sleeps go on. */
bool off_cpu_survey(struct off_cpu *off_cpu, uint64_t time, struct raw_event *raw);

void off_cpu_deinit(struct off_cpu *off_cpu);
