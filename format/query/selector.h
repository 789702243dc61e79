/*
 * Applies a filter to the events of one thread, and remembers the answers that can be used again.
 */
#pragma once

#include "format/query/filter.h"

/* Set @filter, which must outlive it, and zero the rest. */
struct selector {
	const struct filter *filter;
	struct time_range window;
	VEC(uint8_t) module_verdicts; /* of --dso, by module id */
	struct field_reader fields;
};

void selector_deinit(struct selector *selector);

/* Before the first event of each segment. */
void selector_begin(struct selector *selector, const struct run *run);

/* For one event of each context. After TRUTH_NO none of them passes. */
enum truth selector_judge_context(struct selector *selector, const struct event *event);

/* Whether a measured event passes --dso and --where. */
bool selector_passes_details(struct selector *selector, const struct event *event);

/*
 * For each event, with what its @context was judged to be. An event is within --time if any of its
 * duration is, and its @clipped is set to the rest.
 */
static inline bool selector_passes(struct selector *selector, struct event *event,
				   enum truth context)
{
	struct time_range interval = event_interval(event), window = selector->window;

	if (context == TRUTH_NO)
		return false;
	if (interval.last < window.first || interval.first > window.last)
		return event_is(event, KIND_NOTICE) ||
		       (selector->filter->keeps_lives && event_is(event, KIND_LIFE) &&
			event->time < window.first);
	if (event->parts)
		event->clipped = (window.first - MIN(window.first, interval.first)) +
				 (interval.last - MIN(window.last, interval.last));
	return context == TRUTH_YES || selector_passes_details(selector, event);
}
