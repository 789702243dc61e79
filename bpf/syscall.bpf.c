/*
 * Records syscalls. One pair of programs serves them all: a plan for each call says what to copy.
 *
 * The entry leaves the registers and its copies in a place of the task's own, and the exit sends
 * them with the result as one record. Copies that are too large to wait there are sent ahead as a
 * "part", which the recorder joins to its call. Only the call's own record counts as an event, so
 * every call is either kept or counted as lost, once.
 *
 * These programs cannot take a page fault. What was not resident at entry is copied again at exit,
 * by when the kernel has brought it in; after an execve, from the new program's stack.
 */
#include "bpf/syscall_socket.h"
#include "bpf/syscall_sweep.h"

#define SIGKILL 9
#define SIGSYS 31
#define EPERM 1
#define EINTR 4
#define EACCES 13
#define ENOSYS 38
#define ERESTARTSYS 512
#define SECCOMP_MODE_DEAD 3

struct trace_event_raw_sys_enter {
	long id;
	unsigned long args[CALL_ARGS];
} KERNEL_STRUCT;

struct trace_event_raw_sys_exit {
	long id, ret;
} KERNEL_STRUCT;

/* Entry. */

static __always_inline void call_copy_inputs(struct task_call *call, struct task_struct *task,
					     struct work *work, __u32 steps)
{
	work_load(work, task, call);

	/* Most calls begin with a descriptor. Returns are slow where they are mitigated. */
	const struct step *first = step_at(work->record.plan, 0);
	bool taken = first->op == OP_PATH;

	if (taken) {
		work->step.when = WHEN_ENTRY;
		copy_path(work, first->arg, argument(work, first->arg));
	}
#pragma nounroll
	for (__u32 i = 0; i < PLAN_MAX_STEPS && i < steps; i++)
		if (i || !taken)
			call->retries |= (step_take(work, i, 0) & 1) << i;
	call->room = work->room;

	__u64 size = work->record.size;

	if (size <= KEPT_BYTES) {
		call->record.size = size;
		copies_move(call->copies, work->copies, size);
		return;
	}
	call->record.flags |= RECORD_HAS_PART;
	record_fill(&work->record.header, task, KIND_PART, call->record.entered);
	/* A call that may yet be dropped sends nothing ahead. */
	if (calls_are_narrowed() ||
	    !ring_try_output(&work->record.header, record_size(&work->record, CALL_SEND_BYTES)))
		call->retries = ~0;
}

static __always_inline struct task_call *call_of(struct task_struct *task, __u32 kind)
{
	struct task_call *call = call_find_or_add(task);

	if (!call)
		loss_count(kind, false);
	return call;
}

/*
 * For a call that begins in a pause, or outside the CPUs of -C or the cgroup of -G. If it ends
 * elsewhere, it must not be taken for one that seccomp denied, or for one whose entry was missed.
 */
static __always_inline void call_ignore(struct task_struct *task)
{
	struct task_call *call = NULL;

	if (task_seccomp_mode(task) || state.paused_since)
		call = call_find_or_add(task);
	else if (rules.may_skip)
		call = call_find(task);
	if (!call)
		return;
	if (call->phase == PHASE_INSIDE)
		call_abandon(call);
	call->phase = PHASE_IGNORED;
}

static __always_inline bool call_is_wanted(struct task_struct *task, __u32 flags)
{
	enum mark mark = target_verdict(task);

	if (mark != MARK_NONE && state.paused_since) {
		call_ignore(task);
		return false;
	}
	switch (mark) {
	case MARK_TRACED:
		return flags & PLAN_SELECTED;
	case MARK_HELD:
		return flags & PLAN_EXECS;
	case MARK_SELF_TEST:
		return flags & PLAN_SELF_TEST;
	default:
		if ((config.some_cpus || config.cgroup) && state.running && !task_is_stranger(task))
			call_ignore(task);
		return false;
	}
}

/* The call to put the arguments in and to give to call_enter(), or NULL if it is not recorded. */
static __always_inline struct task_call *call_open(struct task_struct *task, __u32 number)
{
	__u32 kind = kind_of(number, task_is_compat(task)), flags = plan_at(kind)->flags;

	if (!flags || !call_is_wanted(task, flags))
		return NULL;

	struct task_call *call = call_of(task, kind);

	if (call && call->phase == PHASE_INSIDE)
		call_abandon(call);
	return call;
}

static __always_inline void call_enter(void *context, struct task_call *call,
				       struct task_struct *task, __u32 number)
{
	__u32 flags = plan_at(kind_of(number, task_is_compat(task)))->flags;

	call->record.entered = bpf_ktime_get_ns();
	call_describe(&call->record, task, number);
	call->switches = task_switches(task);
	call->retries = 0;
	call->room = -1;
	call->new_argv = 0;

	__u32 steps = plan_at(call->record.plan)->entry_steps;
	struct work *work = steps ? work_claim(WORK_ENTER) : NULL;

	if (work) {
		call_copy_inputs(call, task, work, steps);
		work_release(work);
	} else if (steps) {
		call->record.flags |= RECORD_HAS_PART;
		call->retries = ~0;
	}
	if (flags & PLAN_NO_RETURN && !calls_are_narrowed()) {
		call->record.flags |= RECORD_UNFINISHED;
		call_stamp(call, task, call->record.entered);
		call_send(context, &call->record, KEPT_BYTES);
	}
	/* The sweep must see the whole record before it sees the phase. */
	order_memory();
	*(volatile __u8 *)&call->phase = flags & PLAN_NO_RETURN ? PHASE_OUTSIDE : PHASE_INSIDE;
}

/* Exit. */

SEC("tp_btf/sched_process_exec")
int syscall_exec(__u64 *args)
{
	struct task_call *call = call_find((struct task_struct *)args[0]);
	struct linux_binprm *program = (struct linux_binprm *)args[2];

	if (call) {
		call->new_path = program->fdpath ? 0 : program->exec;
		call->new_argv = program->p;
		call->new_argc = program->argc;
		call->in_script = program->interp != program->filename;
	}
	return 0;
}

/* Retries a step of an execve that has succeeded. The new stack holds argc, argv and envp. */
static __always_inline int step_retry_exec(struct work *work, const struct task_call *call,
					   __u32 index, __u32 op)
{
	__u64 word = work->word, argv = call->new_argv + word;

	if (op == OP_STRING && call->new_path)
		step_take(work, index, call->new_path);
	if (op == OP_TALLY || op == OP_ENVIRONMENT)
		step_take(work, index, argv + (call->new_argc + 1) * word);
	if (op == OP_STRINGS)
		step_take(work, index, argv);
	if (call->in_script || (word == 4) != !!(work->record.flags & RECORD_COMPAT))
		work->record.flags |= RECORD_OTHER_ARGV;
	return 0;
}

__noinline int step_retry(struct work *work, const struct task_call *call, __u64 index)
{
	if (!work || !call || !(call->retries >> index & 1))
		return 0;

	const struct step *step = step_at(work->record.plan, index);

	if (call->new_argv)
		return step_retry_exec(work, call, index, step->op);
	/* What the call may have changed is gone, unless it never began. */
	if (step->when == WHEN_ENTRY || work->record.flags & RECORD_DENIED)
		step_take(work, index, 0);
	return 0;
}

static __always_inline void call_copy_outputs(struct work *work, const struct plan *plan)
{
	if (work->record.flags & (RECORD_UNFINISHED | RECORD_DENIED))
		return;
	if (plan->message_flags)
		work->discarded = receive_discards(work, argument(work, plan->message_flags));
#pragma nounroll
	for (__u32 i = 0; i < PLAN_MAX_STEPS && plan->entry_steps + i < plan->steps; i++)
		step_take(work, plan->entry_steps + i, 0);
}

static __always_inline bool signal_is_pending(struct task_struct *task, int signal)
{
	return task->pending.signal.sig[0] >> (signal - 1) & 1;
}

static __always_inline bool is_interruption(__s64 ret)
{
	return ret == -EINTR || (ret <= -ERESTARTSYS && ret >= -ERESTART_RESTARTBLOCK);
}

/*
 * An exit without an entry: a new child, a call that seccomp denied, one that was under way
 * when the recording began, or one whose entry the kernel skipped. Returns the call if it is to be
 * recorded.
 */
static __always_inline struct task_call *call_adopt(struct task_struct *task,
						    struct task_call *call, __s32 number, __s64 ret)
{
	__u32 kind = kind_of(number, task_is_compat(task)), flags = plan_at(kind)->flags;

	if (number < 0 || !(flags & PLAN_SELECTED) || (flags & PLAN_FORKS && !ret) ||
	    target_verdict(task) != MARK_TRACED)
		return NULL;

	bool filtered = task_seccomp_mode(task), trapped = signal_is_pending(task, SIGSYS);
	/* Where it could be either, go by the answers that filters give. */
	bool refused = filtered && (trapped || ret == -EPERM || ret == -EACCES || ret == -ENOSYS);
	bool early = !refused && task_is_early(task, call);
	/* Where entries are skipped, a call that succeeded is no longer taken for a denied one. */
	bool denied = filtered && (!rules.may_skip || trapped || ret < 0);

	if (!early && !denied) {
		/* Without -a, -C or -G, or once a task has been seen, no entry is passed over. */
		if (rules.may_skip && (call || !(config.system_wide || config.some_cpus)))
			loss_count(kind, false);
		return NULL;
	}
	call = call_of(task, kind);
	if (!call)
		return NULL;
	call_describe_late(&call->record, task, task_regs(task));
	call->record.entered = early ? state.started : bpf_ktime_get_ns();
	call->record.flags |= early ? RECORD_EARLY : RECORD_DENIED;
	if (!early && trapped)
		call->record.flags |= RECORD_UNFINISHED;
	call->told_death = task_seccomp_mode(task) == SECCOMP_MODE_DEAD;
	call->retries = ~0;
	call->room = -1;
	call->new_argv = 0;
	return call;
}

static __always_inline void call_exit(void *context, struct task_struct *task, __s32 number,
				      __s64 ret)
{
	/* Once the recording has stopped, the sweep tells of the calls that are under way. */
	if (task_is_stranger(task) || !(state.running || state.self_testing))
		return;

	struct task_call *call = call_find(task);

	if (call && call->phase == PHASE_IGNORED) {
		call->phase = PHASE_OUTSIDE;
		return;
	}
	/*
	 * The kernel skips this program only while another task is preempted in it on that CPU. So
	 * if the task has kept its CPU since the entry, it has missed no exit before this one.
	 */
	if (call && call->switches != task_switches(task))
		call_abandon_if_over(call, task);
	if (!call || call->phase != PHASE_INSIDE)
		call = call_adopt(task, call, number, ret);
	if (!call)
		return;
	call_leave(call);

	struct call_record *record = &call->record;
	const struct plan *plan = plan_at(record->plan);

	record->ret = record->flags & RECORD_COMPAT && (__u32)ret >= -4095U ? (__s32)ret : ret;
	/* It was woken only to die. */
	if (is_interruption(record->ret) && signal_is_pending(task, SIGKILL))
		record->flags |= RECORD_UNFINISHED;
	/* If the result is enough to drop the call, the clock is not read. */
	if (!call_is_kept(record, record->entered + rules.least_duration))
		return;

	__u64 now = bpf_ktime_get_ns();

	if (!call_is_kept(record, now))
		return;
	call_stamp(call, task, now);
	/* If syscall_exec() was skipped, the arguments point into a program that is gone. */
	if (plan->flags & PLAN_EXECS && !ret && !call->new_argv)
		call->retries = 0;
	if (plan->steps == plan->entry_steps && !call->retries) {
		call_send_quickly(context, record, KEPT_BYTES);
		return;
	}

	struct work *work = work_claim(WORK_EXIT);

	if (!work) {
		loss_count(record->plan, false);
		return;
	}
	work_load(work, task, call);
	if (call->new_argv)
		work->word = task_is_compat(task) ? 4 : 8;
#pragma nounroll
	for (__u32 i = 0; call->retries && i < PLAN_MAX_STEPS && i < plan->entry_steps; i++)
		step_retry(work, call, i);
	call_copy_outputs(work, plan);
	call_send_quickly(context, &work->record, CALL_SEND_BYTES);
	work_release(work);
}

/* The two ways of attaching, of which a recording loads one: see record/syscall/hooks.h. */

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_call *call = call_open(task, args[1]);

	if (call) {
		regs_arguments((struct pt_regs *)args[0], task_is_compat(task), call->record.args);
		call_enter(args, call, task, args[1]);
	}
	return 0;
}

SEC("tp_btf/sys_exit")
int syscall_exit(__u64 *args)
{
	call_exit(args, bpf_get_current_task_btf(), regs_number((struct pt_regs *)args[0]),
		  args[1]);
	return 0;
}

/* These two return 1, since 0 would hide the event from all other users of perf. */

SEC("tracepoint")
int syscall_enter_perf(struct trace_event_raw_sys_enter *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_call *call = call_open(task, event->id);
	__u64 mask = task_is_compat(task) ? ~0U : ~0ULL;

	if (!call)
		return 1;
	/* A relocated access needs a constant index. */
	call->record.args[0] = event->args[0] & mask;
	call->record.args[1] = event->args[1] & mask;
	call->record.args[2] = event->args[2] & mask;
	call->record.args[3] = event->args[3] & mask;
	call->record.args[4] = event->args[4] & mask;
	call->record.args[5] = event->args[5] & mask;
	call_enter(event, call, task, event->id);
	return 1;
}

SEC("tracepoint")
int syscall_exit_perf(struct trace_event_raw_sys_exit *event)
{
	call_exit(event, bpf_get_current_task_btf(), event->id, event->ret);
	return 1;
}

/* A few calls end the task then and there, as does a seccomp filter that kills one thread. */
static __always_inline void call_die(struct task_struct *task)
{
	struct task_call *call = call_find(task);

	if (call)
		call_abandon_if_over(call, task);
	if (!call || call->phase != PHASE_INSIDE) {
		if (task_seccomp_mode(task) != SECCOMP_MODE_DEAD || (call && call->told_death))
			return;
		call = call_adopt(task, call, regs_number(task_regs(task)), -EPERM);
	}
	if (!call)
		return;
	call_leave(call);
	call->record.flags |= RECORD_UNFINISHED;
	call_stamp(call, task, bpf_ktime_get_ns());
	if (call_is_kept(&call->record, call->record.header.time))
		ring_output(&call->record.header, record_size(&call->record, KEPT_BYTES));
}

SEC("tp_btf/sched_process_exit")
int syscall_death(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();

	call_die(task);
	call_slot_release(task);
	return 0;
}

CHECK_PARTS(SYSCALL_PARTS)
