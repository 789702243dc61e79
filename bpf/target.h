/*
 * Decides in the kernel whose events are recorded.
 *
 * The verdict on a task is a mark in its task storage, which dies with it, so a reused pid inherits
 * nothing. The recorder lists pids in @seeds, attaches the fork and exec programs, runs the
 * iterator to mark the tasks that exist, and then sets state.running. Until then those programs
 * consult @seeds as well, so a thread that is born behind the iterator's back is not missed.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

#define MAX_PID_LEVELS 33
#define MAX_CGROUP_DEPTH 128

char LICENSE[] SEC("license") = "GPL";

const volatile struct tracer_config config SEC(".rodata.tracer");
volatile struct tracer_state state SEC(".data.tracer");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __s32);
	__type(value, __u8);
} seeds SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct tracer_losses);
} losses SEC(".maps");

static __always_inline void loss_count(__u32 kind, bool ring_was_full)
{
	struct tracer_losses *counts = bpf_map_lookup_elem(&losses, &kind);

	if (counts)
		__sync_fetch_and_add(ring_was_full ? &counts->ring : &counts->capture, 1);
	__sync_fetch_and_add(&state.losses, 1);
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

	for (__u32 up = 0; up < MAX_PID_LEVELS && up <= level; up++) {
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

__noinline int target_has_cgroup(void)
{
	struct cgroup_subsys_state *css = task_css(bpf_get_current_task_btf());

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && css; depth++, css = css->parent)
		if (css->cgroup->kn->id == config.cgroup)
			return true;
	return false;
}

static __always_inline bool target_has_cpu(void)
{
	__u64 cpu = bpf_get_smp_processor_id();

	return config.cpus[cpu / 64 % (TRACER_MAX_CPUS / 64)] >> cpu % 64 & 1;
}

static __always_inline enum mark task_mark(struct task_struct *task)
{
	__u32 *mark = bpf_task_storage_get(&marks, task, NULL, 0);

	return mark ? *mark : MARK_NONE;
}

/*
 * The verdict on @task, which must be the current one, here and now: MARK_TRACED, MARK_NONE, or
 * MARK_HELD for a command that will be traced once its execve has succeeded.
 */
static __always_inline enum mark target_verdict(struct task_struct *task)
{
	if (!state.running || (config.some_cpus && !target_has_cpu()))
		return MARK_NONE;

	enum mark mark = task_mark(task);

	if (config.system_wide)
		mark = mark == MARK_BYSTANDER ? MARK_NONE : MARK_TRACED;
	if (mark != MARK_NONE && config.cgroup && !target_has_cgroup())
		return MARK_NONE;
	return mark;
}

static __always_inline void task_set_mark(struct task_struct *task, enum mark value)
{
	__u32 *mark = bpf_task_storage_get(&marks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* How much an unmarked task goes on to do is unknown, but the trace must not look whole. */
	if (mark)
		*mark = value;
	else
		loss_count(0, false);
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

	if (task && task_mark(task) == MARK_NONE && task_mark_or_seed(task) != MARK_NONE)
		task_set_mark(task, config.seed_mark);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int target_fork(__u64 *args)
{
	struct task_struct *parent = (struct task_struct *)args[0];
	struct task_struct *child = (struct task_struct *)args[1];
	enum mark mark = task_mark_or_seed(parent);

	if (mark == MARK_NONE || config.seed_threads)
		return 0;
	/* What the recorder itself starts is a workload. */
	if (child->tgid != parent->tgid && task_pid(parent) == config.recorder)
		return 0;
	task_set_mark(child, mark);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int target_exec(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	enum mark mark = task_mark_or_seed(task);

	if (mark != MARK_NONE)
		task_set_mark(task, mark == MARK_HELD ? MARK_TRACED : mark);
	return 0;
}
