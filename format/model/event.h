/* The event: what a writer takes and a reader gives, whatever recorded it. */
#pragma once

#include "format/model/defs.h"
#include "format/model/kind.h"

enum event_flag {
	EVENT_SYNTHESIZED = 1 << 0, /* made from /proc or the cgroup tree */
	EVENT_LATE = 1 << 1,	    /* arrived after its place in the order had passed */
	EVENT_EXEC = 1 << 2,	    /* a COMM that is an exec */
	EVENT_UNFINISHED = 1 << 3,  /* it outlasted the recording or the task; no @ret */
	EVENT_UNVERIFIED = 1 << 4,  /* mapping records were lost, so its names may be stale */
	EVENT_NAMED = 1 << 5,	    /* a tracepoint whose record is followed by names */
	/* These two are there only to let a part stand alone. Its neighbour has the real event. */
	EVENT_RESTATED = 1 << 6, /* a task, mapping, cgroup or note from before the part's start */
	EVENT_INTERIM = 1 << 7,	 /* a wait, run or call that was going on at its end, up to then */
};

enum loss_cause {
	LOSS_RING,     /* a kernel buffer was full */
	LOSS_QUEUE,    /* the recorder's own queue was full */
	LOSS_HARDWARE, /* the PMU or the timer dropped samples */
	LOSS_CAPTURE,  /* a BPF program could not run or had no memory */
	LOSS_MEMLOCK,  /* a kernel buffer was full, and the locked-memory limit allows no larger one
			*/
	LOSS_DISK, /* the disk was full; it has no schema, and stands for events of any source */
	LOSS_CAUSES,
};

/* For sets of causes. Those that only a newer kt knows share a bit. */
static inline uint32_t loss_cause_bit(enum loss_cause cause)
{
	return UINT32_C(1) << MIN(cause, LOSS_CAUSES);
}

/* In a mapping's protection, beside the kernel's own bits. */
#define PROT_SHARED 8

#define EVENT_DATA_MAX_SIZE (2 * MiB)
#define SCHEMA_DETAIL_MAX_SIZE (1 * MiB)

/* How to understand one kind of event. A source has one schema, or one for each call or site. */
struct schema {
	struct handle handle;
	uint32_t source;  /* an index into the run's sources */
	const char *name; /* "cpu-clock", "sched:sched_switch", "openat" */
	/*
	 * Describes the @data of its events, as the kind of the source says: the text of a
	 * tracepoint's format file, a syscall's signature, an SDT site's argument types, or named
	 * fields. The container passes both through unchecked.
	 */
	struct bytes detail;
};

struct event {
	enum event_type type;
	uint32_t flags;
	uint64_t time; /* where its duration starts, though events are ordered by their end */
	int32_t cpu;   /* -1 if not known */

	/* Set in measured events. In LOST and THROTTLE, NULL means task records. */
	const struct schema *schema;
	const struct task *task;     /* may be NULL, unless the kind is KIND_OF_TASK */
	const struct cgroup *cgroup; /* NULL if not known; of EVENT_CGROUP, the one it announces */
	const struct stack *stack;   /* may be NULL */

	uint64_t period; /* the weight of a sample or a hit; 1 for what is only counted */
	/* A measured event's payload. Of an exec, its argv if that was kept: each ends in a NUL. */
	struct bytes data;

	/* Which of the next three it has. A writer adds those that the kind implies. */
	uint32_t parts;
	uint64_t duration;
	int64_t ret; /* of an EXIT, the status as wait() gives it */
	/* A second task, such as a waker. An interrupt has a stack but no task. */
	struct peer {
		const struct task *task;
		const struct stack *stack;
	} peer;

	union {
		struct {
			int32_t pid, tid;
		} parent; /* FORK and EXIT */
		struct {
			uint64_t start, size, offset;
			uint32_t prot; /* PROT_READ 1, PROT_WRITE 2, PROT_EXEC 4, PROT_SHARED */
			const struct module *module;
		} mmap;
		struct {
			uint64_t count;
			enum loss_cause cause;
			/* How far before and after its time the events may lie; 0 if not known. */
			uint64_t before, after;
		} lost;
		struct bytes note;
	};

	/* Set by a reader. */
	const struct run *run;
	/* 1, 2, 3, ... across all inputs. When it changes, the ids of all handles start again. */
	uint64_t segment;
	/* An id, like a handle's, for the event's type, flags, schema, task, cgroup and cpu. */
	uint32_t context;
	uint64_t clipped; /* how much of its duration lies outside the window of --time */
};

static inline bool event_is(const struct event *event, uint32_t traits)
{
	return kind_is(event->type, traits);
}

/* Whether it is something that was measured, as opposed to a record about tasks or the trace. */
static inline bool event_is_measured(const struct event *event)
{
	return event_is(event, KIND_MEASURED);
}

static inline bool event_has_result(const struct event *event)
{
	return event->parts & PART_RESULT && !(event->flags & EVENT_UNFINISHED);
}

/* Whether a result is a negative errno. */
static inline bool result_is_error(int64_t ret)
{
	return ret < 0 && ret >= -4095;
}

static inline bool event_failed(const struct event *event)
{
	return event_has_result(event) &&
	       event_is(event, KIND_CALL | KIND_FUNCTION | KIND_RETURNS_ERRNO) &&
	       result_is_error(event->ret);
}

/* The duration of an unfinished function call says only when the recorder gave it up. */
static inline bool event_has_duration(const struct event *event)
{
	return event->parts & PART_DURATION &&
	       !(event->flags & EVENT_UNFINISHED && event_is(event, KIND_FUNCTION));
}

/* Whether it is shown as lasting from its time on: not an --off-cpu sample or a pending call. */
static inline bool event_is_interval(const struct event *event)
{
	return (event->parts & (PART_DURATION | PART_PRECEDES)) == PART_DURATION &&
	       event->type != EVENT_SYSCALL_PENDING;
}

/* From its start to its end. Without a duration, both are its time. */
static inline struct time_range event_interval(const struct event *event)
{
	if (event->parts & PART_PRECEDES)
		return (struct time_range){ event->time - MIN(event->time, event->period),
					    event->time };
	return (struct time_range){ event->time, add_saturating(event->time, event->duration) };
}

/* The part of its duration that a report counts. */
static inline uint64_t event_time_within(const struct event *event)
{
	return event->duration - event->clipped;
}

/* Whether its period is its duration. */
static inline bool event_weighs_time(const struct event *event)
{
	return event->parts & PART_PRECEDES || event_is(event, KIND_WEIGHS_TIME);
}

/* What it adds to a profile: its period, which is clipped where it is a duration. */
static inline uint64_t event_weight(const struct event *event)
{
	if (unlikely(event->clipped) && event_weighs_time(event))
		return event_time_within(event);
	return event->period;
}

/* For an event from a reader that has a schema. */
static inline const struct source *event_source(const struct event *event)
{
	return &event->run->sources.items[event->schema->source];
}

/* Why @event cannot be one of @run's: a missing task, a schema of another kind. NULL if it can. */
const char *event_problem(const struct event *event, const struct run *run);

static inline void run_totals_count(struct run_totals *totals, const struct event *event)
{
	totals->events++;
	totals->end_time = MAX(totals->end_time, event->time);
	if (event->type == EVENT_LOST) {
		totals->lost = add_saturating(totals->lost, event->lost.count);
		totals->loss_causes |= loss_cause_bit(event->lost.cause);
	}
	totals->throttles += event->type == EVENT_THROTTLE;
}

/* "ring", "queue", ... */
const char *loss_cause_name(enum loss_cause cause);
