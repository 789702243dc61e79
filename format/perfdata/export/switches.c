#include "format/perfdata/export/switches.h"

#include <endian.h>

#include "format/payload/wait.h"

/* The highest that a record can hold, since a kernel numbers its own from 1. */
#define SWITCH_ID 65535
#define WAKING_ID 65534

/* The kernel's values of prev_state. */
enum task_state {
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
	STATE_UNINTERRUPTIBLE = 2,
	STATE_DEAD = 16,
};

/* The record of both tracepoints. That of sched_waking ends after its first task. */
struct record {
	uint16_t type, unused;
	int32_t tid;
	struct record_task {
		char comm[16];
		int32_t tid;
	} first, second;
	uint64_t state;
};

_Static_assert(sizeof(struct record) == sizeof(((struct perf_sched_hit *)0)->record), "");

#define COMMON_FIELDS                                                                  \
	"format:\n"                                                                    \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"         \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"         \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

/* Priorities and the target CPU are not known, and perf does without them. */
const struct perf_sched_format perf_sched_formats[PERF_SCHED_TRACEPOINTS] = {
	[PERF_SCHED_SWITCH] = {
		"sched:sched_switch",
		"name: sched_switch\nID: 65535\n" COMMON_FIELDS
		"\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
		"\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
		"\tfield:char next_comm[16];\toffset:28;\tsize:16;\tsigned:0;\n"
		"\tfield:pid_t next_pid;\toffset:44;\tsize:4;\tsigned:1;\n"
		"\tfield:long prev_state;\toffset:48;\tsize:8;\tsigned:1;\n\n"
		"print fmt: \"prev_comm=%s prev_pid=%d prev_state=%s ==> next_comm=%s next_pid=%d\", "
		"REC->prev_comm, REC->prev_pid, REC->prev_state ? __print_flags(REC->prev_state, "
		"\"|\", { 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, { 16, \"X\" }) : \"R\", "
		"REC->next_comm, REC->next_pid\n",
	},
	[PERF_SCHED_WAKING] = {
		"sched:sched_waking",
		"name: sched_waking\nID: 65534\n" COMMON_FIELDS
		"\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
		"\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n\n"
		"print fmt: \"comm=%s pid=%d\", REC->comm, REC->pid\n",
	},
};

static const struct task idle = { .comm = "swapper" };

bool perf_sched_is_recorded(const struct run *run)
{
	vec_for_each(source, &run->sources)
		for (size_t i = 0; i < PERF_SCHED_TRACEPOINTS; i++)
			if (!strcmp(source->name, perf_sched_formats[i].name))
				return true;
	return false;
}

bool perf_sched_is_wanted(const struct run *run)
{
	vec_for_each(source, &run->sources)
		if (source->kind == SOURCE_SCHED)
			return !perf_sched_is_recorded(run);
	return false;
}

static struct record_task record_task(const struct task *task)
{
	struct record_task named = { .tid = (int32_t)htole32(task->tid) };

	memcpy(named.comm, task->comm, strnlen(task->comm, sizeof(named.comm) - 1));
	return named;
}

/* A hit in the context of @current, on the CPU of @event. */
static void make_hit(struct perf_sched_hit *hit, const struct event *event, uint64_t time,
		     const struct task *current, struct record record)
{
	bool is_switch = hit->tracepoint == PERF_SCHED_SWITCH;

	record.type = htole16(is_switch ? SWITCH_ID : WAKING_ID);
	record.tid = (int32_t)htole32(current->tid);
	memcpy(hit->record, &record, sizeof(record));
	hit->event = (struct event){
		.type = EVENT_TRACEPOINT,
		.time = time,
		.cpu = event->cpu,
		.task = current,
		.cgroup = current == event->task ? event->cgroup : NULL,
		.period = 1,
		.data = bytes_of(hit->record,
				 is_switch ? sizeof(record) : offsetof(struct record, second)),
		.run = event->run,
		.segment = event->segment,
	};
}

static void switch_out(struct perf_sched_hit *hit, const struct event *event, enum task_state state)
{
	hit->tracepoint = PERF_SCHED_SWITCH;
	make_hit(hit, event, event->time, event->task,
		 (struct record){ .first = record_task(event->task),
				  .second = record_task(&idle),
				  .state = htole64(state) });
	hit->event.stack = event->stack;
}

/* It is a nanosecond late, so that it sorts after the switch out of the thread before it. */
static void switch_in(struct perf_sched_hit *hit, const struct event *running)
{
	hit->tracepoint = PERF_SCHED_SWITCH;
	make_hit(hit, running, running->time + !!running->duration, &idle,
		 (struct record){ .first = record_task(&idle),
				  .second = record_task(running->task) });
}

static enum task_state state_during(enum wait_cause cause)
{
	if (cause == WAIT_PREEMPTED || cause == WAIT_THROTTLED)
		return STATE_RUNNABLE;
	return cause == WAIT_DISK || cause == WAIT_PAGE_FAULT ? STATE_UNINTERRUPTIBLE :
								STATE_SLEEPING;
}

static size_t restate_wait(struct map *turn_ends, const struct event *event,
			   struct perf_sched_hit *hits)
{
	struct wait wait = wait_decode(event);
	enum task_state state = state_during(wait.cause);
	size_t count = 0;

	/* A new thread starts with a wait, and has no CPU to leave. */
	if (map_get(turn_ends, (uint32_t)event->task->tid) == event->time)
		switch_out(&hits[count++], event, state);
	map_remove(turn_ends, (uint32_t)event->task->tid);
	if (state == STATE_RUNNABLE || (event->flags & EVENT_UNFINISHED && !wait.runnable))
		return count;
	hits[count].tracepoint = PERF_SCHED_WAKING;
	make_hit(&hits[count], event, event->time + wait.blocked,
		 event->peer.task ? event->peer.task : &idle,
		 (struct record){ .first = record_task(event->task) });
	return count + 1;
}

size_t perf_sched_restate(struct map *turn_ends, const struct event *event,
			  struct perf_sched_hit hits[PERF_SCHED_MAX_HITS])
{
	/* perf indexes its tables by the CPU. */
	if (!event->task || event->cpu < 0)
		return 0;
	switch (event->type) {
	case EVENT_WAIT:
		return restate_wait(turn_ends, event, hits);
	case EVENT_RUNNING:
		if (event->time + event->duration)
			map_put(turn_ends, (uint32_t)event->task->tid,
				event->time + event->duration);
		switch_in(hits, event);
		return 1;
	case EVENT_EXIT:
		switch_out(hits, event, STATE_DEAD);
		return 1;
	default:
		return 0;
	}
}
