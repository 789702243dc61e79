/* The sweep: finds calls that are still blocked, and in a survey or at the end, all open ones. */
#pragma once

#include "bpf/syscall_blocked.h"
#include "bpf/syscall_call.h"

#define PENDING_AFTER_NS 1000000000ULL
#define PF_NOT_USER (0x4 | 0x10 | 0x200000) /* PF_EXITING, PF_IO_WORKER, PF_KTHREAD */

/* Describes the call in which a task has slept since before the recording. */
static __always_inline bool sweep_early(struct work *work, struct task_struct *task,
					const struct task_call *call)
{
	struct pt_regs *regs = task_regs(task);
	__s32 number = regs_number(regs);

	/* -a and -G would list every idle thread. */
	if (config.system_wide || config.cgroup || task_mark(task) != MARK_TRACED ||
	    !task_is_early(task, call) || !(task->__state & 3) /* asleep */ ||
	    task->flags & PF_NOT_USER || number < 0 ||
	    !(plan_at(kind_of(number, task_is_compat(task)))->flags & PLAN_SELECTED))
		return false;
	call_describe_late(&work->record, task, regs);
	work->record.entered = state.started;
	work->record.flags |= RECORD_EARLY;
	return true;
}

/*
 * Copies the call of a task that may be running, and checks that it has stayed the same one. This
 * is a seqlock: the task writes the record only outside PHASE_INSIDE, and each call has its time.
 */
static __always_inline bool sweep_inside(struct work *work, struct task_struct *task,
					 const volatile struct task_call *call)
{
	__u64 entered = call->record.entered;

	order_memory();
	if (call->phase != PHASE_INSIDE)
		return false;
	order_memory();
	work_load(work, task, (const struct task_call *)call);
	order_memory();
	if (call->phase != PHASE_INSIDE)
		return false;
	order_memory();
	/* A slot can pass to another task meanwhile. */
	return call->record.entered == entered && (!call->owner || call->owner == (__u64)task) &&
	       call_is_current(&work->record, task_regs(task));
}

/* Whether it is news that the call is pending. One from before the recording is so at once. */
static __always_inline bool is_news(const struct call_record *record, const struct task_call *call,
				    __u64 now)
{
	if (call && call->announced == record->entered)
		return false;
	return record->flags & RECORD_EARLY || now >= record->entered + PENDING_AFTER_NS;
}

/* The steps of the entry that are worth taking now, with a bit for each. */
static __always_inline __u32 steps_to_take(const struct call_record *record,
					   struct task_struct *task, const struct task_call *call)
{
	if (record->flags & RECORD_EARLY)
		return ~0U;
	/* An execve replaces the memory. A task that waits for I/O may wait for the very page. */
	if (!call || plan_at(record->plan)->flags & PLAN_EXECS ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		return 0;
	return call->retries;
}

/* Adds the stack of @task, unless that has left the call meanwhile. False if there was no room. */
static __always_inline bool sweep_send(void *context, struct call_record *record,
				       struct task_struct *task)
{
	__u64 size = record_size(record, CALL_SEND_BYTES);
	struct record_header *slot =
		config.stacks == TRACER_STACKS_NONE ? NULL : scratch_try_claim();

	if (!slot)
		return ring_try_output(&record->header, size);
	bpf_probe_read_kernel(slot, size, record);
	size = scratch_add_stack(context, slot, size, task, true);

	bool current = call_is_current(record, task_regs(task));
	__u64 most = scratch_room();
	bool sent;

	keep(size);
	if (size <= most && current)
		sent = ring_try_output(slot, size);
	else
		sent = ring_try_output(&record->header, record_size(record, CALL_SEND_BYTES));
	scratch_release(slot);
	return sent;
}

/* Describes the task's call in @work and gives it a header, if it is to be told of now. */
static __always_inline bool sweep_find(struct work *work, struct task_struct *task)
{
	struct task_call *call = call_find(task);
	struct call_record *record = &work->record;
	const bool last = !state.running, interim = !last && state.surveying;
	const bool unfinished = last || interim;

	if (!(call && sweep_inside(work, task, call)) && !sweep_early(work, task, call))
		return false;

	__u64 now = bpf_ktime_get_ns();

	if (!call_is_kept(record, now) || (!unfinished && !is_news(record, call, now)))
		return false;
	record_fill(&record->header, task, unfinished ? record->plan : KIND_PENDING, now);
	record->header.cpu = NO_CPU;
	record->header.interim = interim;
	if (unfinished)
		record->flags |= RECORD_UNFINISHED;
	work->chosen = steps_to_take(record, task, call);
	return true;
}

/*
 * What sweep_find() learns passes only through @work, whose content the verifier does not follow.
 * In registers, each combination would have it walk the loops of blocked_copy_inputs() again.
 */
SEC("iter.s/task")
int syscall_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct work *work = work_of_sweep();

	if (!task || !work || task_is_stranger(task) || !sweep_find(work, task))
		return 0;
	asm volatile("" ::: "memory");

	struct call_record *record = &work->record;
	__u32 size = record->size;

	blocked_copy_inputs(work, task, work->chosen);

	struct task_call *call = call_find(task);

	/* If the call has returned meanwhile, its memory may hold anything. */
	if (!(record->flags & RECORD_EARLY) &&
	    (!call || call->phase != PHASE_INSIDE || call->record.entered != record->entered))
		record->size = size;

	const bool interim = record->header.interim;

	if (!sweep_send(context, record, task)) {
		if (record->flags & RECORD_UNFINISHED && !interim)
			loss_count(record->plan, true);
		return 0;
	}
	if (interim)
		return 0;
	call = call_find_or_store(task);
	if (call)
		call->announced = record->entered;
	return 0;
}
