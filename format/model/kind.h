/* The kinds of event, and the properties by which all other code tells them apart. */
#pragma once

#include "format/model/run.h"

/* The numbers are the format's. Readers of format 1.0 skip those from 64 up. */
enum event_type {
	EVENT_SAMPLE = 1,
	EVENT_TRACEPOINT,
	EVENT_SDT,
	EVENT_SYSCALL,
	EVENT_SYSCALL_PENDING,
	EVENT_FORK,
	EVENT_COMM,
	EVENT_EXIT,
	EVENT_MMAP,
	EVENT_CGROUP,
	EVENT_LOST,
	EVENT_THROTTLE,
	EVENT_NOTE, /* a warning of the recorder's, such as a binary that could not be read */

	EVENT_WAIT = 64, /* a thread was off its CPU: blocked, then runnable */
	EVENT_RUNNING,	 /* a thread was on a CPU */
	EVENT_CALL,	 /* of a function, from its entry to its return */
	EVENT_SIGNAL,	 /* a thread took one */
	EVENT_IO_URING,	 /* an operation, from its submission to its completion */
	EVENT_PAUSE,	 /* nothing was measured for its duration; unfinished, the pause goes on */

	/* Not stored: trace_reader_next() puts these around each run, with only @run set. */
	EVENT_RUN_BEGIN,
	EVENT_RUN_END,

	EVENT_TYPES, /* the size of an array that is indexed by type */
};

enum kind_trait {
	/* It has a schema, a period and data. --event, --dso and --where select among these. */
	KIND_MEASURED = 1 << 0,
	/* It adds to profiles. A pending syscall does not, since the whole call follows. */
	KIND_COUNTED = 1 << 1,
	KIND_OF_TASK = 1 << 2,	   /* it always has a task */
	KIND_CALL = 1 << 3,	   /* a syscall: its schema's name stands below its stack */
	KIND_SITED = 1 << 4,	   /* its innermost frame is a probe's site, and a row of its own */
	KIND_WEIGHS_TIME = 1 << 5, /* its period is its duration */

	/* Each stored kind that is not measured is in one of these groups. */
	KIND_LIFE = 1 << 6, /* a task started, ended or was renamed */
	KIND_MAPPING = 1 << 7,
	KIND_CGROUP = 1 << 8,
	KIND_SWITCH = 1 << 9,
	KIND_NOTICE = 1 << 10, /* it qualifies whatever is shown, and so passes every filter */

	KIND_MARKER = 1 << 11, /* the start or the end of a run */

	/* A function call. Its payload shows its result. Unfinished, it has no known duration. */
	KIND_FUNCTION = 1 << 12,
	KIND_RETURNS_ERRNO = 1 << 13, /* as a syscall does, though it is none */
	/* It comes with --syscalls unasked, and so adds to profiles only where a query is made. */
	KIND_INCIDENTAL = 1 << 14,
};

/* What any event may have. The first three numbers are the format's. */
enum event_part {
	PART_DURATION = 1 << 0,
	PART_RESULT = 1 << 1,
	PART_PEER = 1 << 2,
	/* An --off-cpu sample: its duration is its period, and leads up to its time. */
	PART_PRECEDES = 1 << 3,
};

struct event_kind {
	const char *name;	 /* "sample", "syscall_pending"; NULL if the type is not known */
	uint32_t traits;	 /* enum kind_trait */
	enum source_kind source; /* that the schema of a measured event belongs to */
	uint32_t parts;		 /* that the kind's own encoding holds */
	const char *peer;	 /* what the second task is called, if not "peer" */
};

extern const struct event_kind event_kinds[EVENT_TYPES];

static inline bool kind_is(enum event_type type, uint32_t traits)
{
	return event_kinds[type].traits & traits;
}

/* Whether @number is that of a kind that a trace can hold. */
static inline bool kind_is_stored(uint64_t number)
{
	return number < EVENT_TYPES && event_kinds[number].name && !kind_is(number, KIND_MARKER);
}

static inline const char *event_type_name(enum event_type type)
{
	return kind_is_stored(type) ? event_kinds[type].name : "other";
}

static inline const char *kind_peer_name(enum event_type type)
{
	return event_kinds[type].peer ?: "peer";
}

/* The parts that an event of @type from @source, which may be NULL, has without asking for them. */
uint32_t kind_implied_parts(enum event_type type, const struct source *source);

/* Whether the measured events of @source have any of @traits. */
bool source_is(const struct source *source, uint32_t traits);
