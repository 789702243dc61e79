#include "format/model/kind.h"

#define MEASURED (KIND_MEASURED | KIND_OF_TASK)
#define COUNTED (MEASURED | KIND_COUNTED)

const struct event_kind event_kinds[EVENT_TYPES] = {
	[EVENT_SAMPLE] = { .name = "sample", .traits = COUNTED, .source = SOURCE_SAMPLES },
	[EVENT_TRACEPOINT] = { .name = "tracepoint",
			       .traits = COUNTED,
			       .source = SOURCE_TRACEPOINT },
	[EVENT_SDT] = { .name = "sdt", .traits = COUNTED | KIND_SITED, .source = SOURCE_SDT },
	[EVENT_SYSCALL] = { .name = "syscall",
			    .traits = COUNTED | KIND_CALL,
			    .source = SOURCE_SYSCALLS,
			    .parts = PART_DURATION | PART_RESULT },
	[EVENT_SYSCALL_PENDING] = { .name = "syscall_pending",
				    .traits = MEASURED | KIND_CALL,
				    .source = SOURCE_SYSCALLS,
				    .parts = PART_DURATION },
	[EVENT_WAIT] = { .name = "wait",
			 .traits = COUNTED | KIND_WEIGHS_TIME,
			 .source = SOURCE_SCHED,
			 .peer = "waker" },
	[EVENT_CALL] = { .name = "call",
			 .traits = COUNTED | KIND_SITED | KIND_FUNCTION,
			 .source = SOURCE_FUNCTION },
	[EVENT_SIGNAL] = { .name = "signal",
			   .traits = MEASURED | KIND_INCIDENTAL,
			   .source = SOURCE_SIGNALS,
			   .peer = "sender" },
	[EVENT_IO_URING] = { .name = "io_uring",
			     .traits = MEASURED | KIND_INCIDENTAL | KIND_RETURNS_ERRNO,
			     .source = SOURCE_IO_URING },

	[EVENT_FORK] = { .name = "fork", .traits = KIND_LIFE | KIND_OF_TASK },
	[EVENT_COMM] = { .name = "comm", .traits = KIND_LIFE | KIND_OF_TASK },
	[EVENT_EXIT] = { .name = "exit", .traits = KIND_LIFE | KIND_OF_TASK },
	[EVENT_MMAP] = { .name = "mmap", .traits = KIND_MAPPING | KIND_OF_TASK },
	[EVENT_RUNNING] = { .name = "running", .traits = KIND_SWITCH | KIND_OF_TASK },
	[EVENT_CGROUP] = { .name = "cgroup", .traits = KIND_CGROUP },
	[EVENT_LOST] = { .name = "lost", .traits = KIND_NOTICE },
	[EVENT_THROTTLE] = { .name = "throttle", .traits = KIND_NOTICE },
	[EVENT_NOTE] = { .name = "note", .traits = KIND_NOTICE },
	[EVENT_PAUSE] = { .name = "pause", .traits = KIND_NOTICE },

	[EVENT_RUN_BEGIN] = { .name = "run_begin", .traits = KIND_MARKER },
	[EVENT_RUN_END] = { .name = "run_end", .traits = KIND_MARKER },
};

uint32_t kind_implied_parts(enum event_type type, const struct source *source)
{
	if (type == EVENT_SAMPLE && source && source->flags & SOURCE_OFF_CPU)
		return PART_DURATION | PART_PRECEDES;
	return event_kinds[type].parts;
}

bool source_is(const struct source *source, uint32_t traits)
{
	for (enum event_type type = 0; type < EVENT_TYPES; type++)
		if (kind_is(type, KIND_MEASURED) && event_kinds[type].source == source->kind)
			return kind_is(type, traits);
	return false;
}
