/* The call that a task is in, which waits in its task storage, and how it is sent. */
#pragma once

#include "bpf/lane.h"
#include "bpf/regs.h"
#include "bpf/syscall_socket.h"
#include "bpf/syscall_steps.h"

#define KEPT_BYTES 512
#define FEW_BYTES 96
#define MAX_ERRNO 4095

enum phase {
	PHASE_NEW, /* no call of this task has been seen */
	PHASE_OUTSIDE,
	PHASE_INSIDE,
	PHASE_IGNORED, /* inside a call that began outside the CPUs of -C or the cgroup of -G */
};

struct task_call {
	__u8 phase;
	__u8 told_death; /* the call for which seccomp kills it has been sent */
	__u8 in_script;	 /* the kernel has replaced argv[0] */
	__u16 retries;	 /* a bit for each step */
	__u32 new_argc;
	__s32 labelled;	  /* the kernel's own tid when the record's header got its ids */
	__u64 css_serial; /* likewise, for its cgroup */
	__s64 room;
	__u64 new_path, new_argv; /* where an execve has moved them to; 0 before that */
	__u64 announced;	  /* the entry time of the last call that was told as pending */
	struct call_record record;
	__u8 copies[KEPT_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_call);
} calls SEC(".maps");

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

static __always_inline void call_arguments(const struct call_record *record, struct pt_regs *regs,
					   __u32 flags, __u64 *args)
{
	regs_arguments(regs, record->flags & RECORD_COMPAT, args);
	if (flags & PLAN_SIGNAL_FRAME)
		args[0] = regs_saved_signal_mask(regs);
}

static __always_inline void call_describe(struct call_record *record, struct task_struct *task,
					  struct pt_regs *regs, __u32 number)
{
	bool compat = task_is_compat(task);

	record->number = number;
	record->caller = task->pid;
	record->plan = kind_of(number, compat);
	record->flags = compat ? RECORD_COMPAT : 0;
	record->size = 0;
	record->ret = 0;

	const struct plan *plan = plan_at(record->plan);

	call_arguments(record, regs, plan->flags, record->args);
	if (!plan->choices)
		return;
	call_choose_plan(record, plan->selector == SELECT_BY_SOCKET ?
					 socket_class((__u64)task, record->args[0]) :
					 0);
	/* The level of a socket option has chosen, and now its name does. */
	if (plan_at(record->plan) != plan && plan_at(record->plan)->choices)
		call_choose_plan(record, 0);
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

	call_arguments(record, regs, flags, args);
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

/* Whether a call that has lasted until @now passes --failed and --duration. */
static __always_inline bool call_is_kept(const struct call_record *record, __u64 now)
{
	if (!calls_are_narrowed() || state.self_testing)
		return true;
	if (rules.failed_only &&
	    (record->flags & RECORD_UNFINISHED || (__u64)record->ret < (__u64)-MAX_ERRNO))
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
