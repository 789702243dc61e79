/*
 * Decides in the kernel whose events are recorded.
 *
 * The verdict on a task is a mark: a byte in an array that has one for every possible tid. Unlike
 * task storage, that needs no allocation and no lock, so neither marking nor asking can fail. Every
 * new task has its byte written before it first runs, so a reused tid inherits nothing.
 *
 * The recorder attaches the fork program, lists pids in @seeds, runs the iterator to mark the tasks
 * that exist, and then sets state.running. Until then the fork program consults @seeds as well, so
 * a thread that is born behind the iterator's back is not missed.
 *
 * Every object holds these maps and programs. Only the first object of a recording loads the
 * programs, and the others use its maps.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

#define MAX_PID_LEVELS 33
#define MAX_CGROUP_DEPTH 128
#define PID_MAX_LIMIT (4 << 20)
#define MARKS_PER_ENTRY 64
#define PF_FORKNOEXEC 0x40

char LICENSE[] SEC("license") = "GPL";

DEFINE_CONSTANT(struct tracer_config, config);
volatile struct tracer_state state SEC(".data.state");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PID_MAX_LIMIT / MARKS_PER_ENTRY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, MARKS_PER_ENTRY);
} marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __s32);
	__type(value, __u8);
} seeds SEC(".maps");

/* Programs run with migration disabled, so this stays true while one runs. */
static __always_inline const volatile struct cpu_place *cpu_here(void)
{
	return &config.cpus[bpf_get_smp_processor_id() % TRACER_MAX_CPUS];
}

/*
 * Functions with loops are global: the verifier then checks each once, and not once more for
 * every way out of the loop. They can take only numbers.
 */

/* What the struct pid at @address is called in the recorder's namespace, or -1. */
__noinline int pid_number(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	__u64 numbers = address + bpf_core_field_offset(pid->numbers);
	__u32 level = BPF_CORE_READ(pid, level);

	for (__u64 up = 0; up < MAX_PID_LEVELS; up++) {
		/* Else clang 19 merges the two bounds into one that Linux 6.1 cannot follow. */
		keep(up);
		if (up > level)
			break;

		struct upid *upid =
			(struct upid *)(numbers + (level - up) * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(upid, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return -1;
}

static __always_inline __s32 task_tid(struct task_struct *task)
{
	return config.pid_namespace ? pid_number((__u64)BPF_CORE_READ(task, thread_pid)) :
				      task->pid;
}

static __always_inline __s32 task_pid(struct task_struct *task)
{
	return config.pid_namespace ?
		       pid_number((__u64)BPF_CORE_READ(task, group_leader, thread_pid)) :
		       task->tgid;
}

/* In the hierarchy of the perf_event controller, v1 or v2, as in a perf sample. */
static __always_inline struct cgroup_subsys_state *task_css(struct task_struct *task)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
		return NULL;
	return task->cgroups
		->subsys[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)];
}

static __always_inline __u64 task_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *css = task_css(task);

	return css ? css->cgroup->kn->id : 0;
}

/* Whether the struct cgroup_subsys_state at @css is that of -G, or lies below it. */
__noinline int cgroup_is_wanted(__u64 css)
{
	struct cgroup_subsys_state *at = (struct cgroup_subsys_state *)css;

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && at; depth++, at = BPF_CORE_READ(at, parent))
		if (BPF_CORE_READ(at, cgroup, kn, id) == config.cgroup)
			return true;
	return false;
}

static __always_inline bool task_in_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *css = task_css(task);

	if (!css)
		return false;
	return css->cgroup->kn->id == config.cgroup ||
	       cgroup_is_wanted((__u64)BPF_CORE_READ(css, parent));
}

/* @tid is the kernel's own number, not that in a namespace. */
static __always_inline volatile __u8 *mark_of(__u32 tid)
{
	__u32 index = tid / MARKS_PER_ENTRY;
	__u8 *entry = bpf_map_lookup_elem(&marks, &index);

	return entry ? entry + tid % MARKS_PER_ENTRY : NULL;
}

static __always_inline enum mark task_mark(struct task_struct *task)
{
	volatile __u8 *place = mark_of(task->pid);
	enum mark mark = place ? *place : MARK_NONE;

	/* The kernel clears the flag once an execve can no longer fail. */
	return mark == MARK_HELD && !(task->flags & PF_FORKNOEXEC) ? MARK_TRACED : mark;
}

static __always_inline void task_set_mark(struct task_struct *task, enum mark mark)
{
	volatile __u8 *place = mark_of(task->pid);

	if (place)
		*place = mark;
}

/* Whether @task is outside the target wherever it runs. */
static __always_inline bool task_is_stranger(struct task_struct *task)
{
	return !config.system_wide && task_mark(task) == MARK_NONE;
}

/*
 * The verdict on any @task, on @cpu and now: MARK_TRACED, MARK_NONE, MARK_HELD for a command
 * that will be traced once its execve has succeeded, or MARK_SELF_TEST.
 */
static __always_inline enum mark target_verdict_on(struct task_struct *task, __u32 cpu)
{
	enum mark mark = task_mark(task);

	if (!state.running)
		return mark == MARK_SELF_TEST && state.self_testing ? mark : MARK_NONE;
	if (config.system_wide)
		mark = mark == MARK_NONE ? MARK_TRACED : MARK_NONE;
	if (mark == MARK_NONE || mark == MARK_SELF_TEST ||
	    (config.some_cpus && !config.cpus[cpu % TRACER_MAX_CPUS].wanted) ||
	    (config.cgroup && !task_in_cgroup(task)))
		return MARK_NONE;
	return mark;
}

static __always_inline enum mark target_verdict(struct task_struct *task)
{
	return target_verdict_on(task, config.some_cpus ? bpf_get_smp_processor_id() : 0);
}

/*
 * Whether an event that began at @since and ends now lies wholly within a pause. Programs ask
 * only to save the work: record/pauses.c drops or cuts whatever they still send.
 */
static __always_inline bool paused_ever_since(__u64 since)
{
	__u64 pause = state.paused_since;

	return pause && since >= pause;
}

static __always_inline enum mark task_mark_or_seed(struct task_struct *task)
{
	enum mark mark = task_mark(task);

	if (mark != MARK_NONE || state.running)
		return mark;

	__s32 id = config.seed_threads ? task_tid(task) : task_pid(task);

	return bpf_map_lookup_elem(&seeds, &id) ? config.seed_mark : MARK_NONE;
}

SEC("iter/task")
int target_seed(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	enum mark mark = task_mark_or_seed(task);

	if (mark != MARK_NONE && mark != MARK_SELF_TEST) {
		task_set_mark(task, mark);
		state.seeded++;
	}
	return 0;
}

static __always_inline enum mark mark_for_child(struct task_struct *parent,
						struct task_struct *child)
{
	if (state.self_testing && task_pid(parent) == config.recorder)
		return MARK_SELF_TEST;
	if (config.seed_threads)
		return MARK_NONE;

	enum mark mark = task_mark_or_seed(parent);

	/* A process that the recorder itself starts is a workload. */
	if (mark != MARK_NONE && child->tgid != parent->tgid && task_pid(parent) == config.recorder)
		return MARK_NONE;
	return mark;
}

/*
 * The parent passes sched_wakeup_new with interrupts off, so this program is never preempted and
 * the kernel never skips a run of it. Since Linux 7.0 that is not true of sched_process_fork.
 */
SEC("tp_btf/sched_wakeup_new")
int target_fork(__u64 *args)
{
	struct task_struct *child = (struct task_struct *)args[0];

	task_set_mark(child, mark_for_child(bpf_get_current_task_btf(), child));
	return 0;
}

/* A thread that execs takes its leader's tid. Only with -t can their marks differ. */
SEC("tp_btf/sched_process_exec")
int target_exec(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	volatile __u8 *former = mark_of(args[1]);

	if (former)
		task_set_mark(task, *former);
	return 0;
}
