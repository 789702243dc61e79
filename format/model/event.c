#include "format/model/event.h"

const char *loss_cause_name(enum loss_cause cause)
{
	static const char *const names[] = {
		[LOSS_RING] = "ring",	      [LOSS_QUEUE] = "queue",
		[LOSS_HARDWARE] = "hardware", [LOSS_CAPTURE] = "capture",
		[LOSS_MEMLOCK] = "memlock",   [LOSS_DISK] = "disk",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "other";
}

const char *event_problem(const struct event *event, const struct run *run)
{
	if (!kind_is_stored(event->type))
		return "an event has no valid type";
	if (event_is(event, KIND_OF_TASK) && !event->task)
		return "an event has no task";
	if (event->type == EVENT_CGROUP && !event->cgroup)
		return "a cgroup record has no cgroup";
	if (event->schema && event->schema->source >= run->sources.count)
		return "a schema belongs to no source";
	if (event_is_measured(event) &&
	    (!event->schema ||
	     run->sources.items[event->schema->source].kind != event_kinds[event->type].source))
		return "an event has no schema of its kind";
	return NULL;
}
