/* What the recording of some runs missed, and what would help: losses, throttling, multiplexing. */
#pragma once

#include "format/model/event.h"

/* The sum over the runs in which the event of this name was multiplexed. */
struct multiplexed_event {
	char *name;
	uint64_t enabled, running;
};

/* All zeroes is nothing missed. */
struct shortfall {
	uint64_t lost, throttles;
	uint32_t loss_causes; /* of loss_cause_bit() */
	VEC(struct multiplexed_event) multiplexed;
};

/* Adds the totals of @run. */
void shortfall_add(struct shortfall *shortfall, const struct run *run);
void shortfall_deinit(struct shortfall *shortfall);

/* Adds a line for each thing that was missed, with its cause and its remedy. */
void shortfall_explain(const struct shortfall *shortfall, struct strings *lines);

/* Why events were lost and what would help, for a set of causes. The caller frees it. */
char *loss_advice(uint32_t causes);

#define THROTTLE_ADVICE "try a lower -F or a larger -c, or raise kernel.perf_event_max_sample_rate"
#define MULTIPLEX_ADVICE "record fewer hardware events at once, or stop other users of the PMU"

/* The share of its time for which the event had a hardware counter. */
static inline double multiplexed_percent(const struct multiplexed_event *event)
{
	return 100.0 * (double)event->running / (double)event->enabled;
}
