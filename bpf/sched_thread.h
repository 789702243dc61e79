/* What is kept of each thread of the target, and how it is told what a thread waits for. */
#pragma once

#include "bpf/output.h"
#include "bpf/regs.h"
#include "bpf/sched.h"

#define PF_EXITING 0x4
#define PF_NO_USER_CODE (0x10 | 0x4000 | 0x200000) /* PF_IO_WORKER, PF_USER_WORKER, PF_KTHREAD */
#define TASK_INTERRUPTIBLE 0x1
#define TASK_HALTED (0x4 | 0x8 | 0x8000) /* stopped, traced, frozen */
#define TASK_DEAD 0x80

/* In thread.phase. */
#define PHASE_WAITING 1
#define PHASE_CLOSED 0

DEFINE_CONSTANT(struct sched_rules, rules);

struct thread {
	/*
	 * When it came onto a CPU, or when it left one plus PHASE_WAITING. Times are even. The
	 * final sweep races with the scheduler; whoever changes this word writes the event that it
	 * ends.
	 */
	__u64 phase;
	__s32 pid, tid; /* the kernel may have dropped them before the thread's last switch */
	struct wait_site site;
	__u64 file; /* the struct file that it waits on, which its syscall holds; or 0 */
	struct waker waker;
	__u64 exec_time; /* when it was renamed by an exec that has not finished; or 0 */
	__u64 told_status;
};

/*
 * By the address of the task. Task storage would allocate under the run queue's lock, and on Linux
 * 6.1 cannot even be read by an interrupt that has hit another of its users.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

/* The first sweep is over, so a thread without an entry has only just entered the target. */
volatile __u32 swept;

/* Where a wait's record is built. */
struct work {
	__u64 task;
	struct path_walk walk;
	struct wait_record record;
	__u8 tail[SCHED_KERNEL_FRAMES * 8 + SCHED_PATH_BYTES + 512];
};

enum {
	WORK_SWITCH, /* used with interrupts off */
	WORK_SWEEP,
	WORKS
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKS);
	__type(key, __u32);
	__type(value, struct work);
} works SEC(".maps");

static __always_inline struct work *work_of(__u32 user)
{
	return bpf_map_lookup_elem(&works, &user);
}

static __always_inline void *copied(struct work *work, __u64 offset)
{
	if (offset > SCHED_KERNEL_FRAMES * 8 + SCHED_PATH_BYTES)
		return NULL;
	clamp(offset, SCHED_KERNEL_FRAMES * 8 + SCHED_PATH_BYTES);
	return work->tail + offset;
}

#include "bpf/path.h"

static __always_inline __u64 even_now(void)
{
	return bpf_ktime_get_ns() & ~(__u64)PHASE_WAITING;
}

static __always_inline __u64 phase_time(__u64 phase)
{
	return phase & ~(__u64)PHASE_WAITING;
}

/* False if the other side of the race has got there first. */
static __always_inline bool phase_change(struct thread *thread, __u64 from, __u64 to)
{
	return from != PHASE_CLOSED &&
	       __sync_val_compare_and_swap(&thread->phase, from, to) == from;
}

static __always_inline bool task_is_traced(struct task_struct *task, __u32 cpu)
{
	enum mark mark = target_verdict_on(task, cpu);

	/* A CPU's idle task is no thread. One from an outer pid namespace has no number. */
	return (mark == MARK_TRACED || mark == MARK_SELF_TEST) && task_tid(task) > 0;
}

/*
 * A member that is a bit field, or whose size differs between kernels. The analyser cannot know
 * that libbpf's macro has a case for every size.
 */
/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
#define task_bits(task, member) BPF_CORE_READ_BITFIELD(task, member)

static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	return task_bits(task, on_cpu);
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	__u64 key = (__u64)task;

	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline void thread_forget(struct task_struct *task)
{
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&threads, &key);
}

/*
 * Stores @fresh, unless @task has got an entry meanwhile. NULL, with a loss, if there is no room.
 */
static __always_inline struct thread *thread_add(struct task_struct *task, struct thread *fresh)
{
	__u64 key = (__u64)task;

	fresh->pid = task_pid(task);
	fresh->tid = task_tid(task);
	bpf_map_update_elem(&threads, &key, fresh, BPF_NOEXIST);

	struct thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (!thread)
		loss_count(SCHED_WAIT, false);
	return thread;
}

static __always_inline struct thread *thread_add_running(struct task_struct *task, __u64 since)
{
	struct thread fresh = { .phase = phase_time(since) };

	return thread_add(task, &fresh);
}

/* Since Linux 6.18 a task is throttled by itself; before, with its whole run queue. */
static __always_inline bool task_is_throttled(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled))
		return task->throttled;
	return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
	       task->se.cfs_rq->throttle_count;
}

/* By its cgroup. A parent in vfork() counts as frozen too, but cannot be interrupted. */
static __always_inline bool task_is_frozen(struct task_struct *task)
{
	return task_bits(task, frozen) && task->__state & TASK_INTERRUPTIBLE;
}

/* Notes why @task is off @cpu. */
static __always_inline void thread_describe(struct thread *thread, struct task_struct *task,
					    bool blocked, __u32 cpu)
{
	struct wait_site *site = &thread->site;

	*site = (struct wait_site){ .call = SCHED_NO_CALL, .cpu = cpu };
	thread->file = 0;
	if (!blocked) {
		site->flags = task_is_throttled(task) ? WAIT_IS_THROTTLED : 0;
		return;
	}
	site->flags = WAIT_IS_BLOCKED | (task_bits(task, in_iowait) ? WAIT_IN_IO : 0);
	/* The registers of such a task tell of what it did before. */
	if (task->flags & (PF_EXITING | PF_NO_USER_CODE) || task->__state & TASK_HALTED ||
	    task_is_frozen(task))
		return;

	struct pt_regs *regs = task_regs(task);
	__s32 number = regs_number(regs);
	bool compat = task_is_compat(task);
	__u64 args[6];

	if (number < 0)
		site->flags |= WAIT_IN_FAULT;
	if (number < 0 || number >= SCHED_CALL_NUMBERS)
		return;

	__u64 call = number + (compat ? SCHED_CALL_NUMBERS : 0);

	regs_arguments(regs, compat, args);
	site->argument = args[0];
	site->call = call;
	clamp(call, 2 * SCHED_CALL_NUMBERS - 1);
	if (rules.takes_descriptor[call])
		thread->file = file_of((__u64)task, args[0]);
}

/* For a thread that has been off its CPU since before the recording. */
static __always_inline struct thread *thread_add_early(struct task_struct *task, bool blocked)
{
	struct thread fresh = { .phase = state.started | PHASE_WAITING };

	thread_describe(&fresh, task, blocked, task->thread_info.cpu);
	fresh.site.flags |= WAIT_IS_EARLY;
	return thread_add(task, &fresh);
}
