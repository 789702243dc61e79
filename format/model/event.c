#include "format/model/event.h"

const char *event_type_name(enum event_type type)
{
	static const char *const names[EVENT_TYPES] = {
		[EVENT_SAMPLE] = "sample",
		[EVENT_TRACEPOINT] = "tracepoint",
		[EVENT_SDT] = "sdt",
		[EVENT_SYSCALL] = "syscall",
		[EVENT_SYSCALL_PENDING] = "syscall_pending",
		[EVENT_FORK] = "fork",
		[EVENT_COMM] = "comm",
		[EVENT_EXIT] = "exit",
		[EVENT_MMAP] = "mmap",
		[EVENT_CGROUP] = "cgroup",
		[EVENT_LOST] = "lost",
		[EVENT_THROTTLE] = "throttle",
		[EVENT_NOTE] = "note",
	};

	return type && type < EVENT_TYPES ? names[type] : "other";
}

const char *loss_cause_name(enum loss_cause cause)
{
	static const char *const names[] = {
		[LOSS_RING] = "ring",
		[LOSS_QUEUE] = "queue",
		[LOSS_HARDWARE] = "hardware",
		[LOSS_CAPTURE] = "capture",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "other";
}

const char *event_problem(const struct event *event, const struct run *run)
{
	static const enum source_kind kinds[] = {
		[EVENT_SAMPLE] = SOURCE_SAMPLES,
		[EVENT_TRACEPOINT] = SOURCE_TRACEPOINT,
		[EVENT_SDT] = SOURCE_SDT,
		[EVENT_SYSCALL] = SOURCE_SYSCALLS,
		[EVENT_SYSCALL_PENDING] = SOURCE_SYSCALLS,
	};

	if (!event->type || event->type >= EVENT_TYPES)
		return "an event has no valid type";
	if (event->type <= EVENT_MMAP && !event->task)
		return "an event has no task";
	if (event->type == EVENT_CGROUP && !event->cgroup)
		return "a cgroup record has no cgroup";
	if (event->schema && event->schema->source >= run->sources.count)
		return "a schema belongs to no source";
	if (event_is_measured(event) &&
	    (!event->schema ||
	     run->sources.items[event->schema->source].kind != kinds[event->type]))
		return "an event has no schema of its kind";
	return NULL;
}
