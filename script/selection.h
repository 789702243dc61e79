/* The choice of events that kt-script makes itself, after the reader's filters. */
#pragma once

#include "format/model/call.h"
#include "script/sink.h"

static inline bool selection_is_of_calls(const struct payload_options *options)
{
	return options->failed || options->has_duration;
}

static inline bool selection_passes_call(const struct payload_options *options,
					 const struct event *event)
{
	if (!event_is_syscall(event) || event->syscall.duration < options->duration)
		return false;
	return !options->failed ||
	       (event->type == EVENT_SYSCALL && !(event->flags & EVENT_UNFINISHED) &&
		syscall_failed(event->syscall.ret));
}

static inline bool selection_passes(const struct script_options *options, const struct event *event)
{
	if (event_is_measured(event))
		return !selection_is_of_calls(&options->payload) ||
		       selection_passes_call(&options->payload, event);
	return event->type >= EVENT_LOST || options->format->flags & SINK_TRACE ||
	       script_shows(options, event->type);
}
