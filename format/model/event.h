/* The event: what a writer takes and a reader gives, whatever recorded it. */
#pragma once

#include "format/model/defs.h"
#include "format/model/run.h"

/* The numbers are the format's. */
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
	EVENT_TYPES,

	/* Not stored: trace_reader_next() puts these around each run, with only @run set. */
	EVENT_RUN_BEGIN,
	EVENT_RUN_END,
};

enum event_flag {
	EVENT_SYNTHESIZED = 1 << 0, /* made from /proc or the cgroup tree */
	EVENT_LATE = 1 << 1,	    /* arrived after its place in the order had passed */
	EVENT_EXEC = 1 << 2,	    /* a COMM that is an exec */
	EVENT_UNFINISHED = 1 << 3,  /* a syscall that did not return; @ret means nothing */
	EVENT_UNVERIFIED = 1 << 4,  /* mapping records were lost, so its names may be stale */
	EVENT_NAMED = 1 << 5,	    /* a tracepoint whose record is followed by names */
};

enum loss_cause {
	LOSS_RING,     /* a kernel buffer was full */
	LOSS_QUEUE,    /* the recorder's own queue was full */
	LOSS_HARDWARE, /* the PMU or the timer dropped samples */
	LOSS_CAPTURE,  /* a BPF program could not run or had no memory */
};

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
	 * tracepoint's format file, a syscall's signature, an SDT site's argument types. The
	 * container passes both through unchecked.
	 */
	struct bytes detail;
};

struct event {
	enum event_type type;
	uint32_t flags;
	uint64_t time; /* of a syscall, its entry, though calls are ordered by their exit */
	int32_t cpu;   /* -1 if not known */

	/* Set up to EVENT_SYSCALL_PENDING. In LOST and THROTTLE, NULL means task records. */
	const struct schema *schema;
	const struct task *task;     /* set up to EVENT_MMAP; may be NULL in the others */
	const struct cgroup *cgroup; /* NULL if not known; of EVENT_CGROUP, the one it announces */
	const struct stack *stack;   /* may be NULL */

	uint64_t period;   /* the weight of a sample or a hit; 1 for what is only counted */
	struct bytes data; /* a tracepoint's record, or the arguments of a probe or a call */

	union {
		struct {
			int64_t ret;
			uint64_t duration;
		} syscall; /* pending ones too */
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
		} lost;
		struct bytes note;
	};

	/* Set by a reader. */
	const struct run *run;
	/* 1, 2, 3, ... across all inputs. When it changes, the ids of all handles start again. */
	uint64_t segment;
	/* An id, like a handle's, for the event's type, flags, schema, task, cgroup and cpu. */
	uint32_t context;
};

/* Whether it is something that was measured, as opposed to a record about tasks or the trace. */
static inline bool event_is_measured(const struct event *event)
{
	return event->type <= EVENT_SYSCALL_PENDING;
}

static inline bool event_is_syscall(const struct event *event)
{
	return event->type == EVENT_SYSCALL || event->type == EVENT_SYSCALL_PENDING;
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
	if (event->type == EVENT_LOST)
		totals->lost = add_saturating(totals->lost, event->lost.count);
	totals->throttles += event->type == EVENT_THROTTLE;
}

/* "sample", "syscall_pending", "mmap", ... */
const char *event_type_name(enum event_type type);

/* "ring", "queue", ... */
const char *loss_cause_name(enum loss_cause cause);
