/* The choice of events that kt-script makes itself, after the reader's filters. */
#pragma once

#include "script/sink.h"

static inline bool selection_is_of_calls(const struct payload_options *options)
{
	return options->failed || options->has_duration;
}

static inline bool selection_passes_call(const struct payload_options *options,
					 const struct event *event)
{
	return event_has_duration(event) && event->duration >= options->duration &&
	       (!options->failed || event_failed(event));
}

static inline bool selection_passes(const struct script_options *options, const struct event *event)
{
	if (event_is_measured(event))
		return !selection_is_of_calls(&options->payload) ||
		       selection_passes_call(&options->payload, event);
	if (event_is(event, KIND_SWITCH) && options->format->flags & SINK_TIMELINE)
		return !selection_is_of_calls(&options->payload);
	return event_is(event, KIND_NOTICE | KIND_MARKER) || options->format->flags & SINK_TRACE ||
	       script_shows(options, event->type);
}
