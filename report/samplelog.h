/*
 * The events of a profile, one by one. With them the profile can be narrowed to a thread, a module
 * or a range of time in a small part of the time that it took to merge their stacks.
 */
#pragma once

#include "format/query/window.h"
#include "report/profile.h"

/* With more events than this, which take 320 MiB, the log is given up. */
#define SAMPLE_LOG_MAX (8 * MiB)

struct logged_sample {
	struct time_range interval;
	uint64_t period;
	uint32_t node; /* of the call tree, where its stack ends */
	int32_t tid;
	uint32_t run; /* its number */
	uint8_t cut;
	bool weighs_time; /* its period is a duration, which a range of time clips */
};

/* All zeroes is an empty one. */
struct sample_log {
	VEC(struct logged_sample) samples;
	bool given_up;
};

/* All but the node. */
static inline struct logged_sample logged_sample_of(const struct event *event, uint64_t period,
						    uint8_t cut)
{
	return (struct logged_sample){
		.interval = event_interval(event),
		.period = period,
		.tid = event->task->tid,
		.run = event->run->number,
		.cut = cut,
		.weighs_time = !event_is(event, KIND_CALL) &&
			       (event->parts & PART_PRECEDES || event_is(event, KIND_WEIGHS_TIME)),
	};
}

void sample_log_add(struct sample_log *log, struct logged_sample sample);
void sample_log_deinit(struct sample_log *log);

/* What --tid, --dso and --time would let through. NULL lets all through. */
struct sample_choice {
	const int32_t *tid;
	const char *module; /* for a profile of functions */
	const struct time_window *time;
};

/*
 * Gives the nodes, rows and metrics of @profile the weights of the chosen events of its log. The
 * rows of the other events stay, with no weight.
 */
void sample_log_reweigh(struct profile *profile, const struct trace_summary *summary,
			struct sample_choice choice);
