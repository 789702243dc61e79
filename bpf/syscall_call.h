/* The call that a task is in: how it is described, checked and sent. */
#pragma once

#include "bpf/lane.h"
#include "bpf/regs.h"
#include "bpf/syscall_socket.h"
#include "bpf/syscall_steps.h"
#include "bpf/syscall_store.h"

#define FEW_BYTES 96
#define MAX_ERRNO 4095

/* Plans. */

static __always_inline __u32 kind_of(__u32 number, bool compat)
{
	if (number >= ABI_NUMBERS)
		return KIND_UNKNOWN;
	return number + (compat ? KIND_COMPAT : KIND_NATIVE);
}

/* Replaces the plan of an ioctl or the like with the one for its command. */
__noinline int call_choose_plan(struct call_record *record, __u32 socket)
{
	if (!record)
		return 0;

	const struct plan *plan = plan_at(record->plan);
	__u64 selector = plan->selector;

	clamp(selector, CALL_ARGS - 1);

	__u32 value = plan->selector == SELECT_BY_SOCKET ?
			      socket :
			      record->args[selector] & plan->selector_mask;

	for (__u32 i = 0; i < PLAN_MAX_CHOICES && i < plan->choices; i++) {
		const volatile struct choice *choice =
			&rules.choices[(plan->first_choice + i) % MAX_CHOICES];

		if (choice->value == value) {
			record->plan = choice->kind;
			break;
		}
	}
	return 0;
}

/* Completes a record that has only its arguments. */
static __always_inline void call_describe(struct call_record *record, struct task_struct *task,
					  __u32 number)
{
	bool compat = task_is_compat(task);

	record->number = number;
	record->caller = task->pid;
	record->plan = kind_of(number, compat);
	record->flags = compat ? RECORD_COMPAT : 0;
	record->size = 0;
	record->ret = 0;

	const struct plan *plan = plan_at(record->plan);

	if (plan->flags & PLAN_SIGNAL_FRAME)
		record->args[0] = regs_saved_signal_mask(task_regs(task));
	if (!plan->choices)
		return;
	call_choose_plan(record, plan->selector == SELECT_BY_SOCKET ?
					 socket_class((__u64)task, record->args[0]) :
					 0);
	/* The level of a socket option has chosen, and now its name does. */
	if (plan_at(record->plan) != plan && plan_at(record->plan)->choices)
		call_choose_plan(record, 0);
}

/* For a call that the task is in, but whose entry was not seen. */
static __always_inline void call_describe_late(struct call_record *record, struct task_struct *task,
					       struct pt_regs *regs)
{
	regs_arguments(regs, task_is_compat(task), record->args);
	call_describe(record, task, regs_number(regs));
}

/*
 * Whether @regs are still those of the call in @record. They are not if the exit of that call was
 * missed, and then the entry of the next.
 */
static __always_inline bool call_is_current(const struct call_record *record, struct pt_regs *regs)
{
	__u32 flags = plan_at(record->plan)->flags;
	__s32 number = regs_number(regs);
	__u64 args[CALL_ARGS], difference = record->number ^ (__u32)number;

	regs_arguments(regs, record->flags & RECORD_COMPAT, args);
	if (flags & PLAN_SIGNAL_FRAME)
		args[0] = regs_saved_signal_mask(regs);
#pragma unroll
	for (int i = 0; i < CALL_ARGS; i++)
		difference |= record->args[i] ^ args[i];
	/* A new program starts with its registers cleared. sigreturn leaves no number. */
	return !difference ||
	       (flags & (PLAN_EXECS | PLAN_SETS_REGISTERS) && (number < 0 || !(args[1] | args[2])));
}

/* The sweep, on another CPU, must see the phase change before the record does. */
static __always_inline void call_leave(struct task_call *call)
{
	*(volatile __u8 *)&call->phase = PHASE_OUTSIDE;
	order_memory();
}

/* For a call whose exit was missed. */
static __always_inline void call_abandon(struct task_call *call)
{
	loss_count(call->record.plan, false);
	call_leave(call);
}

static __always_inline __u64 task_switches(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Abandons the current task's call if the task is by now in a later one. */
static __always_inline void call_abandon_if_over(struct task_call *call, struct task_struct *task)
{
	if (call->phase == PHASE_INSIDE && !call_is_current(&call->record, task_regs(task)))
		call_abandon(call);
}

static __always_inline __u32 task_seccomp_mode(struct task_struct *task)
{
	return bpf_core_field_exists(task->seccomp.mode) ? task->seccomp.mode : 0;
}

/* Whether a task may be inside a call that began before the recording. */
static __always_inline bool task_is_early(struct task_struct *task, const struct task_call *call)
{
	return config.seed_mark != MARK_HELD && !config.some_cpus &&
	       (!call || call->phase == PHASE_NEW) && task->start_time < state.started;
}

/* Sending. */

static __always_inline bool calls_are_narrowed(void)
{
	return rules.failed_only || rules.least_duration;
}

static __always_inline bool is_failure(__s64 ret)
{
	return (__u64)ret >= (__u64)-MAX_ERRNO;
}

/* Whether a call that has lasted until @now passes --failed and --duration. */
static __always_inline bool call_is_kept(const struct call_record *record, __u64 now)
{
	if (!calls_are_narrowed() || state.self_testing)
		return true;
	if (rules.failed_only && (record->flags & RECORD_UNFINISHED || !is_failure(record->ret)))
		return false;
	return now - record->entered >= rules.least_duration;
}

/* Both places of a record have room for @most bytes of copies behind it. */
static __always_inline __u64 record_size(const struct call_record *record, __u64 most)
{
	__u64 size = record->size;

	clamp(size, most);
	return sizeof(*record) + size;
}

/* Ids are slow to find, and seldom change: a task's own only when a second thread execs. */
static __always_inline void call_stamp(struct task_call *call, struct task_struct *task, __u64 time)
{
	struct record_header *header = &call->record.header;
	struct cgroup_subsys_state *css = task_css(task);

	if (call->labelled != task->pid) {
		call->labelled = task->pid;
		header->pid = task_pid(task);
		header->tid = task_tid(task);
	}
	if (css && call->css_serial != css->serial_nr) {
		call->css_serial = css->serial_nr;
		header->cgroup = css->cgroup->kn->id;
	}
	header->time = time;
	header->kind = call->record.plan;
	header->cpu = bpf_get_smp_processor_id();
	header->client = config.client;
}

static __always_inline void call_send(void *context, struct call_record *record, __u64 most)
{
	__u64 size = record_size(record, most);

	if (config.stacks == TRACER_STACKS_NONE) {
		ring_output(&record->header, size);
		return;
	}

	struct record_header *slot = scratch_claim(record->plan);

	if (slot) {
		bpf_probe_read_kernel(slot, size, record);
		scratch_submit(context, slot, size, false);
	}
}

/* Only for call_exit(), which is the lanes' one writer. */
static __always_inline void call_send_quickly(void *context, struct call_record *record, __u64 most)
{
	if (!lane_try_output(record, sizeof(*record) + record->size))
		call_send(context, record, most);
}

/* Most calls have few, and moving a fixed number of words is quicker than calling the kernel. */
static __always_inline void copies_move(void *to, const void *from, __u64 size)
{
	clamp(size, KEPT_BYTES);
	if (size > FEW_BYTES)
		bpf_probe_read_kernel(to, size, from);
	else if (size)
		__builtin_memcpy(__builtin_assume_aligned(to, 8), __builtin_assume_aligned(from, 8),
				 FEW_BYTES);
}

static __always_inline void work_load(struct work *work, struct task_struct *task,
				      const struct task_call *call)
{
	work->task = (__u64)task;
	work->word = call->record.flags & RECORD_COMPAT ? 4 : 8;
	work->discarded = false;
	work->room = call->room;
	work->record = call->record;
	copies_move(work->copies, call->copies, call->record.size);
}
