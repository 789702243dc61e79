/*
 * The fields of a wait. The event's time is when the thread left its CPU, and its duration lasts
 * until it was back on one: first blocked, up to the wake-up, and then runnable. Its peer is the
 * waker, or the task that took the CPU from a thread that was preempted.
 */
#pragma once

#include "format/payload/fields.h"

/* The numbers of both enums are the format's. */
enum wait_cause {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_CHILD,
	WAIT_POLL,
	WAIT_PAGE_FAULT,
	WAIT_PREEMPTED,
	WAIT_THROTTLED, /* by its cgroup's CPU limit */
	WAIT_CAUSES,
};

enum wait_ender {
	ENDER_UNKNOWN,
	ENDER_TASK,
	/* For these two, the peer has the handler's stack and no task. */
	ENDER_TIMER,
	ENDER_INTERRUPT,
	ENDERS,
};

struct wait {
	enum wait_cause cause;
	uint64_t blocked, runnable; /* these add up to the duration */
	enum wait_ender ended_by;
	struct bytes object;  /* a futex's variable or a descriptor's path; may be empty */
	uint64_t address;     /* of a futex; 0 otherwise */
	struct bytes syscall; /* the name of the one that it was in; may be empty */
};

/* The fields that the schema of waits starts with. A later format may add to their end. */
extern const struct field_list wait_fields;

void wait_encode(const struct wait *wait, struct buf *out);

/* For an EVENT_WAIT. Whatever its data holds, the two times add up to its duration. */
struct wait wait_decode(const struct event *event);

/* "lock", "page fault". */
const char *wait_cause_name(enum wait_cause cause);

/* "timer", "interrupt". */
const char *wait_ender_name(enum wait_ender ender);
