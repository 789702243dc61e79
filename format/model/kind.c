#include "format/model/kind.h"

#define MEASURED (KIND_MEASURED | KIND_OF_TASK)
#define COUNTED (MEASURED | KIND_COUNTED)

const struct event_kind event_kinds[EVENT_TYPES] = {
	[EVENT_SAMPLE] = { "sample", COUNTED, SOURCE_SAMPLES },
	[EVENT_TRACEPOINT] = { "tracepoint", COUNTED, SOURCE_TRACEPOINT },
	[EVENT_SDT] = { "sdt", COUNTED | KIND_SITED, SOURCE_SDT },
	[EVENT_SYSCALL] = { "syscall", COUNTED | KIND_CALL, SOURCE_SYSCALLS,
			    PART_DURATION | PART_RESULT },
	[EVENT_SYSCALL_PENDING] = { "syscall_pending", MEASURED | KIND_CALL, SOURCE_SYSCALLS,
				    PART_DURATION },
	[EVENT_WAIT] = { "wait", COUNTED | KIND_WEIGHS_TIME, SOURCE_SCHED, .peer = "waker" },

	[EVENT_FORK] = { "fork", KIND_LIFE | KIND_OF_TASK },
	[EVENT_COMM] = { "comm", KIND_LIFE | KIND_OF_TASK },
	[EVENT_EXIT] = { "exit", KIND_LIFE | KIND_OF_TASK },
	[EVENT_MMAP] = { "mmap", KIND_MAPPING | KIND_OF_TASK },
	[EVENT_RUNNING] = { "running", KIND_SWITCH | KIND_OF_TASK },
	[EVENT_CGROUP] = { "cgroup", KIND_CGROUP },
	[EVENT_LOST] = { "lost", KIND_NOTICE },
	[EVENT_THROTTLE] = { "throttle", KIND_NOTICE },
	[EVENT_NOTE] = { "note", KIND_NOTICE },

	[EVENT_RUN_BEGIN] = { "run_begin", KIND_MARKER },
	[EVENT_RUN_END] = { "run_end", KIND_MARKER },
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
		if (kind_is(type, KIND_COUNTED) && event_kinds[type].source == source->kind)
			return kind_is(type, traits);
	return false;
}
