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
