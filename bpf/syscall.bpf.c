/*
 * Records syscalls. One pair of programs serves them all: a plan for each call says what to copy.
 *
 * The entry leaves the registers and its copies in the task's storage, and the exit sends them
 * with the result as one record. Copies that are too large to wait there are sent ahead as a
 * "part", which the recorder joins to its call. Only the call's own record counts as an event, so
 * every call is either kept or counted as lost, once.
 *
 * These programs cannot take a page fault. What was not resident at entry is copied again at exit,
 * by when the kernel has brought it in; after an execve, from the new program's stack.
 */
#include "bpf/lane.h"
#include "bpf/syscall_regs.h"
#include "bpf/syscall_socket.h"
#include "bpf/syscall_steps.h"

#define KEPT_BYTES 512
#define FEW_BYTES 96
#define PENDING_AFTER_NS 1000000000ULL
#define SIGKILL 9
#define SIGSYS 31
#define EPERM 1
#define EINTR 4
#define EACCES 13
#define ENOSYS 38
#define ERESTARTSYS 512
#define SECCOMP_MODE_DEAD 3
#define PF_NOT_USER (0x4 | 0x10 | 0x200000) /* PF_EXITING, PF_IO_WORKER, PF_KTHREAD */

enum phase {
	PHASE_NEW, /* no call of this task has been seen */
	PHASE_OUTSIDE,
	PHASE_INSIDE,
	PHASE_IGNORED, /* inside a call that began outside the CPUs of -C or the cgroup of -G */
};

struct task_call {
	__u8 phase;
	__u8 traced;	 /* it has been found to be, which it then stays */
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

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct syscall_clock);
} clock SEC(".maps");

/* Plans. */

static __always_inline __u32 kind_of(__u32 number, bool compat)
{
	if (number >= ABI_NUMBERS)
		return KIND_UNKNOWN;
	return number + (compat ? KIND_COMPAT : KIND_NATIVE);
}

/* Replaces the plan of an ioctl or the like with the one for its command. */
__noinline int call_choose_plan(struct call_record *record)
{
	if (!record)
		return 0;

	const struct plan *plan = plan_at(record->plan);
	__u64 selector = plan->selector;

	clamp(selector, CALL_ARGS - 1);

	__u32 value = record->args[selector] & plan->selector_mask;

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
	regs_arguments(regs, compat, record->args);
	if (plan_at(record->plan)->choices)
		call_choose_plan(record);
}

static __always_inline __u64 recording_start(void)
{
	__u32 zero = 0;
	struct syscall_clock *times = bpf_map_lookup_elem(&clock, &zero);

	return times ? times->started : 0;
}

/* Sending. */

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

/* Only for syscall_exit(), which is the lanes' one writer. */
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

/* Entry. */

static __always_inline void call_copy_inputs(struct task_call *call, struct task_struct *task,
					     __u32 steps)
{
	struct work *work = work_here(WORK_ENTER);

	if (!work)
		return;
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
	if (!ring_try_output(&work->record.header, record_size(&work->record, CALL_SEND_BYTES)))
		call->retries = ~0;
}

static __always_inline struct task_call *call_of(struct task_struct *task, __u32 kind)
{
	struct task_call *call =
		bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!call)
		loss_count(kind, false);
	return call;
}

static __always_inline __u32 task_seccomp_mode(struct task_struct *task)
{
	return bpf_core_field_exists(task->seccomp.mode) ? task->seccomp.mode : 0;
}

/* If this call ends within the target, it must not be taken for one that seccomp denied. */
static __always_inline void call_ignore(struct task_struct *task)
{
	struct task_call *call =
		bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (call)
		call->phase = PHASE_IGNORED;
}

/* Tasks outside the target seldom have any storage, and are spared the look-ups. */
static __always_inline bool task_is_stranger(struct task_struct *task)
{
	return !config.system_wide && !task->bpf_storage;
}

static __always_inline struct task_call *call_if_wanted(struct task_struct *task, __u32 kind,
							__u32 flags)
{
	if (!state.running || task_is_stranger(task))
		return NULL;

	struct task_call *call = bpf_task_storage_get(&calls, task, NULL, 0);

	if (call && call->traced && !config.some_cpus && !config.cgroup)
		return call;

	enum mark verdict = target_verdict(task);

	if (verdict != MARK_TRACED && !(verdict == MARK_HELD && flags & PLAN_EXECS)) {
		if ((config.some_cpus || config.cgroup) && task_seccomp_mode(task))
			call_ignore(task);
		return NULL;
	}
	call = call ?: call_of(task, kind);
	if (call)
		call->traced = verdict == MARK_TRACED;
	return call;
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 number = args[1], kind = kind_of(number, task_is_compat(task));
	__u32 flags = plan_at(kind)->flags;

	if (!(flags & PLAN_SELECTED))
		return 0;

	struct task_call *call = call_if_wanted(task, kind, flags);

	if (!call)
		return 0;
	/* The sweep, on another CPU, relies on this order: first the time, last the phase. */
	*(volatile __u64 *)&call->record.entered = bpf_ktime_get_ns();
	barrier();
	call_describe(&call->record, task, (struct pt_regs *)args[0], number);
	call->retries = 0;
	call->room = -1;
	call->new_argv = 0;

	__u32 steps = plan_at(call->record.plan)->entry_steps;

	if (steps)
		call_copy_inputs(call, task, steps);
	if (flags & PLAN_NO_RETURN) {
		call->record.flags |= RECORD_UNFINISHED;
		call_stamp(call, task, call->record.entered);
		call_send(args, &call->record, KEPT_BYTES);
	}
	barrier();
	call->phase = flags & PLAN_NO_RETURN ? PHASE_OUTSIDE : PHASE_INSIDE;
	return 0;
}

/* Exit. */

SEC("tp_btf/sched_process_exec")
int syscall_exec(__u64 *args)
{
	struct task_call *call = bpf_task_storage_get(&calls, (void *)args[0], NULL, 0);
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
	if (op == OP_TALLY)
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

/* Whether a task may be inside a call that began before the recording. */
static __always_inline bool task_is_early(struct task_struct *task, const struct task_call *call)
{
	return config.seed_mark != MARK_HELD && !config.some_cpus &&
	       (!call || call->phase == PHASE_NEW) && task->start_time < recording_start();
}

/*
 * An exit without an entry: a new child, a call that seccomp denied, or one that was under way
 * when the recording began. Returns the call if it is to be recorded.
 */
static __always_inline struct task_call *call_adopt(struct task_struct *task,
						    struct task_call *call, struct pt_regs *regs,
						    __s64 ret)
{
	__s32 number = regs_number(regs);
	__u32 kind = kind_of(number, task_is_compat(task)), flags = plan_at(kind)->flags;

	if (number < 0 || !(flags & PLAN_SELECTED) || (flags & PLAN_FORKS && !ret) ||
	    target_verdict(task) != MARK_TRACED)
		return NULL;

	bool filtered = task_seccomp_mode(task), trapped = signal_is_pending(task, SIGSYS);
	/* Where it could be either, go by the answers that filters give. */
	bool refused = filtered && (trapped || ret == -EPERM || ret == -EACCES || ret == -ENOSYS);
	bool early = !refused && task_is_early(task, call);

	if (!early && !filtered)
		return NULL;
	call = call_of(task, kind);
	if (!call)
		return NULL;
	call_describe(&call->record, task, regs, number);
	call->record.entered = early ? recording_start() : bpf_ktime_get_ns();
	call->record.flags |= early ? RECORD_EARLY : RECORD_DENIED;
	if (!early && trapped)
		call->record.flags |= RECORD_UNFINISHED;
	call->told_death = task_seccomp_mode(task) == SECCOMP_MODE_DEAD;
	call->retries = ~0;
	call->room = -1;
	call->new_argv = 0;
	return call;
}

SEC("tp_btf/sys_exit")
int syscall_exit(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (task_is_stranger(task))
		return 0;

	struct task_call *call = bpf_task_storage_get(&calls, task, NULL, 0);
	__s64 ret = args[1];

	if (call && call->phase == PHASE_IGNORED) {
		call->phase = PHASE_OUTSIDE;
		return 0;
	}
	if (!call || call->phase != PHASE_INSIDE)
		call = call_adopt(task, call, (struct pt_regs *)args[0], ret);
	if (!call)
		return 0;
	*(volatile __u8 *)&call->phase = PHASE_OUTSIDE;

	struct call_record *record = &call->record;
	const struct plan *plan = plan_at(record->plan);

	call_stamp(call, task, bpf_ktime_get_ns());
	record->ret = record->flags & RECORD_COMPAT && (__u32)ret >= -4095U ? (__s32)ret : ret;
	/* It was woken only to die. */
	if (is_interruption(record->ret) && signal_is_pending(task, SIGKILL))
		record->flags |= RECORD_UNFINISHED;
	if (plan->steps == plan->entry_steps && !call->retries) {
		call_send_quickly(args, record, KEPT_BYTES);
		return 0;
	}

	struct work *work = work_here(WORK_EXIT);

	if (!work)
		return 0;
	work_load(work, task, call);
	if (call->new_argv)
		work->word = task_is_compat(task) ? 4 : 8;
#pragma nounroll
	for (__u32 i = 0; call->retries && i < PLAN_MAX_STEPS && i < plan->entry_steps; i++)
		step_retry(work, call, i);
	call_copy_outputs(work, plan);
	call_send_quickly(args, &work->record, CALL_SEND_BYTES);
	return 0;
}

/* A few calls end the task then and there, as does a seccomp filter that kills one thread. */
SEC("tp_btf/sched_process_exit")
int syscall_death(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_call *call = bpf_task_storage_get(&calls, task, NULL, 0);

	if (!call || call->phase != PHASE_INSIDE) {
		if (task_seccomp_mode(task) != SECCOMP_MODE_DEAD || (call && call->told_death))
			return 0;
		call = call_adopt(task, call, (struct pt_regs *)bpf_task_pt_regs(task), -EPERM);
	}
	if (!call)
		return 0;
	call->phase = PHASE_OUTSIDE;
	call->record.flags |= RECORD_UNFINISHED;
	call_stamp(call, task, bpf_ktime_get_ns());
	ring_output(&call->record.header, record_size(&call->record, KEPT_BYTES));
	return 0;
}

/* The sweep: calls that are still blocked, and at the end, those that have not returned. */

/* The memory of another task is out of reach, but its descriptors are not. */
__noinline int step_if_path(struct work *work, __u32 index)
{
	if (!work)
		return 0;
	work->step = *step_at(work->record.plan, index);
	if (work->step.op == OP_PATH)
		copy_path(work, work->step.arg, argument(work, work->step.arg));
	return 0;
}

/* Describes the call in which a task has slept since before the recording. */
static __always_inline bool sweep_early(struct work *work, struct task_struct *task,
					const struct task_call *call)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	__s32 number = regs_number(regs);

	/* -G cannot be asked of another task, and -a would list every idle thread. */
	if (config.system_wide || config.cgroup || task_mark(task) != MARK_TRACED ||
	    !task_is_early(task, call) || !(task->__state & 3) /* asleep */ ||
	    task->flags & PF_NOT_USER || number < 0 ||
	    !(plan_at(kind_of(number, task_is_compat(task)))->flags & PLAN_SELECTED))
		return false;
	call_describe(&work->record, task, regs, number);
	work->record.entered = recording_start();
	work->record.flags |= RECORD_EARLY;
	work->task = (__u64)task;
#pragma nounroll
	for (__u32 i = 0; i < PLAN_MAX_STEPS && i < plan_at(work->record.plan)->entry_steps; i++)
		step_if_path(work, i);
	return true;
}

/* Copies the call of a task that may be running, and checks that it has stayed the same one. */
static __always_inline bool sweep_inside(struct work *work, struct task_struct *task,
					 const volatile struct task_call *call)
{
	__u64 entered = call->record.entered;

	if (call->phase != PHASE_INSIDE)
		return false;
	barrier();
	work_load(work, task, (const struct task_call *)call);
	barrier();
	return call->phase == PHASE_INSIDE && call->record.entered == entered;
}

SEC("iter/task")
int syscall_sweep(struct bpf_iter__task *context)
{
	__u32 zero = 0;
	struct syscall_clock *times = bpf_map_lookup_elem(&clock, &zero);
	struct task_struct *task = context->task;
	struct work *work = work_of_sweep();

	if (!task || !times || !work)
		return 0;

	struct task_call *call = bpf_task_storage_get(&calls, task, NULL, 0);
	struct call_record *record = &work->record;
	__u64 now = bpf_ktime_get_ns();

	if (!(call && sweep_inside(work, task, call)) && !sweep_early(work, task, call))
		return 0;
	record_fill(&record->header, task, times->stopped ? record->plan : KIND_PENDING, now);
	record->header.cpu = NO_CPU;
	if (times->stopped) {
		record->flags |= RECORD_UNFINISHED;
		ring_output(&record->header, record_size(record, CALL_SEND_BYTES));
		return 0;
	}
	if (now < record->entered + PENDING_AFTER_NS)
		return 0;
	call = bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (call && call->announced != record->entered &&
	    ring_try_output(&record->header, record_size(record, CALL_SEND_BYTES)))
		call->announced = record->entered;
	return 0;
}
