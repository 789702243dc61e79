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

/* Text has a line for each death among syscalls and signals, unless some events were picked. */
static inline bool selection_tells_exit(const struct script_options *options,
					const struct event *event)
{
	const struct filter *filter = &options->reading.filter;

	if (event->type != EVENT_EXIT || !event_has_result(event) ||
	    options->format != &text_sink || filter->events.count || filter->dsos.count ||
	    filter->where.root || selection_is_of_calls(&options->payload) ||
	    field_choice_is_made(&options->fields, SOURCE_SIGNALS))
		return false;
	vec_for_each(source, &event->run->sources)
		if (source->kind == SOURCE_SIGNALS)
			return true;
	return false;
}

static inline bool selection_passes(const struct script_options *options, const struct event *event)
{
	if (event_is_measured(event))
		return !selection_is_of_calls(&options->payload) ||
		       selection_passes_call(&options->payload, event);
	if (event_is(event, KIND_SWITCH) && options->format->flags & SINK_TIMELINE)
		return !selection_is_of_calls(&options->payload);
	return event_is(event, KIND_NOTICE | KIND_MARKER) || options->format->flags & SINK_TRACE ||
	       script_shows(options, event->type) || selection_tells_exit(options, event);
}
