/*
 * Whatever takes a stream of events: a trace's writer, or a reader's queue. One thread at a time.
 */
#pragma once

#include "format/base/error.h"
#include "format/model/event.h"
#include "format/model/latename.h"

struct event_sink {
	const struct event_sink_ops *ops;
};

struct event_sink_ops {
	struct error *(*begin_run)(struct event_sink *sink, const struct run *run);

	/* @event and all that it points to need only last for the call, and are not changed. */
	struct error *(*add)(struct event_sink *sink, const struct event *event);

	/*
	 * Optional: a hint that events with @stacks are about to be added. It may change the array.
	 */
	void (*expect_stacks)(struct event_sink *sink, const struct stack **stacks, size_t count);

	/* Sends the events so far on their way, without waiting for more. */
	struct error *(*flush)(struct event_sink *sink);

	/*
	 * Of @totals, takes the end time, exit status and salvaged flag, and fills in the counts.
	 */
	struct error *(*end_run)(struct event_sink *sink, struct run_totals *totals);

	/* Optional: names for frames of this run's events, earlier ones above all. */
	struct error *(*add_names)(struct event_sink *sink, const struct late_name *names,
				   size_t count);

	/*
	 * Optional, while recording: called many times a second, events or not. All events that end
	 * before @time have been given, but for late ones; 0 says nothing new.
	 */
	struct error *(*advance)(struct event_sink *sink, uint64_t time);
};

/* For a sink's end_run(): @counted has been through run_totals_count() with every event. */
static inline void run_totals_adopt_counts(struct run_totals *totals,
					   const struct run_totals *counted)
{
	totals->events = counted->events;
	totals->lost = counted->lost;
	totals->loss_causes = counted->loss_causes;
	totals->throttles = counted->throttles;
	totals->end_time = MAX(totals->end_time, counted->end_time);
}
