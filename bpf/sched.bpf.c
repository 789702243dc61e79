/*
 * --sched. Each switch of a target's thread ends a run or a wait, and writes one small record.
 *
 * Stacks cost far more than that, so they are taken only once a wait is known to be long, which is
 * at its end. The waker's is taken as it wakes the thread. The sleeper's own has not changed while
 * it slept: the kernel's part is read as the thread is switched in, and the user's part just after,
 * when its memory is within reach. Both travel in records of their own, which record/sched/ joins
 * to the wait.
 *
 * The programs on switches and wake-ups run with interrupts off, so the kernel never skips them.
 */
#include "bpf/sched_context.h"
#include "bpf/sched_output.h"

static __always_inline void waker_set(struct waker *waker, enum waker_kind kind,
				      struct task_struct *task, __u64 time)
{
	waker->time = time;
	waker->kind = kind;
	if (kind != WAKER_TASK)
		return;
	if (task->flags & PF_EXITING)
		waker->kind = WAKER_EXITING_TASK;
	waker->pid = task_pid(task);
	waker->tid = task_tid(task);
	__builtin_memcpy(waker->comm, task->comm, sizeof(waker->comm));
}

/* Wake-ups. */

static __always_inline void note_wake_up(void *context, struct thread *thread, __u64 now,
					 bool with_stack)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct cpu_context *cpu = context_here();
	enum waker_kind kind = cpu ? context_waker(cpu) : WAKER_NONE;

	/* The idle task does nothing of its own. */
	if (kind == WAKER_TASK && !current->pid)
		kind = WAKER_INTERRUPT;
	waker_set(&thread->waker, kind, current, now);
	if (with_stack)
		send_waker_stack(context, thread,
				 kind == WAKER_TASK && task_has_user_stack(current) &&
					 target_verdict(current) == MARK_TRACED);
}

/* This may come while the thread is still leaving its CPU, or before it would have. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];

	if (task_is_stranger(task))
		return 0;

	struct thread *thread = thread_find(task);

	if (!thread && !swept && !task_is_on_cpu(task) &&
	    task_is_traced(task, task->thread_info.cpu))
		thread = thread_add_early(task, true);
	if (!thread)
		return 0;

	__u64 phase = thread->phase, now = even_now();
	bool waiting = phase & PHASE_WAITING;

	/* A thread that was preempted on its way to sleep has never blocked. */
	if (!waiting || thread->site.flags & WAIT_IS_BLOCKED)
		note_wake_up(args, thread, now,
			     waiting && now >= phase_time(phase) + rules.threshold);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_new_task(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[0];
	__u32 cpu = task->thread_info.cpu;

	if (task_is_stranger(task) || !task_is_traced(task, cpu))
		return 0;

	__u64 now = even_now();
	struct thread fresh = {
		.phase = now | PHASE_WAITING,
		.site = { .call = SCHED_NO_CALL, .flags = WAIT_IS_BIRTH, .cpu = cpu },
	};

	/* The first sweep may have met it half made. */
	thread_forget(task);

	struct thread *thread = thread_add(task, &fresh);

	if (thread)
		note_wake_up(args, thread, now, true);
	return 0;
}

/* Switches. */

/*
 * Before Linux 6.16, the first hook after a switch is the end of the thread's syscall. One that is
 * not blocked in a syscall has its stack sent as it leaves the CPU, whatever the wait's length.
 */
static __always_inline bool stack_can_follow(const struct thread *thread)
{
	return rules.can_resume || thread->site.call != SCHED_NO_CALL;
}

static __always_inline void send_owed_stack(void *context, struct cpu_context *cpu)
{
	__u64 since = cpu->owed.since;

	if (!since)
		return;
	cpu->owed.since = 0;
	/* An exec replaces the stack. */
	if (task_user_register(bpf_get_current_task_btf(), REGS_SP) == cpu->owed.sp)
		send_sleeper_stack(context, NULL, cpu->owed.tid, since, cpu->owed.until - 1, false);
}

/* @now is 0 until someone needs it: a switch between strangers does not read the clock. */
static __always_inline __u64 time_once(__u64 *now)
{
	if (!*now)
		*now = even_now();
	return *now;
}

/* It would have divided a run from a wait. */
static __always_inline void count_missed_switch(void)
{
	loss_count(SCHED_WAIT, false);
	loss_count(SCHED_RUNNING, false);
}

static __always_inline void switch_out(__u64 *args, __u64 *clock)
{
	struct task_struct *task = (struct task_struct *)args[1];
	struct task_struct *next = (struct task_struct *)args[2];
	struct thread *thread = thread_find(task);
	__u32 cpu = bpf_get_smp_processor_id();
	bool preempted = (__u8)args[0];
	/* The tracepoint's own state is stale if a signal has kept the thread from sleeping. */
	bool blocked = !preempted && task->__state;
	bool stays = !(blocked && task->__state & TASK_DEAD) && task_is_traced(task, cpu);

	if (!thread && stays)
		thread = thread_add_running(task, swept ? time_once(clock) : state.started);
	if (!thread)
		return;

	__u64 since = thread->phase, now = time_once(clock);

	if (since == PHASE_CLOSED)
		return;
	thread_describe(thread, task, blocked, cpu);
	if (!blocked) {
		bool displaced = next->pid && !(thread->site.flags & WAIT_IS_THROTTLED);

		waker_set(&thread->waker, displaced ? WAKER_TASK : WAKER_NONE, next, now);
	}
	if (!phase_change(thread, since, now | PHASE_WAITING))
		return;
	if (since & PHASE_WAITING) {
		count_missed_switch();
	} else {
		send_running(thread, task, cpu, since, now);
		/* Threads that preempt each other at every wake-up are spared the copies. */
		if (stays && !stack_can_follow(thread) && task_has_user_stack(task) &&
		    (blocked || now - since >= rules.threshold / 4))
			send_sleeper_stack(args, NULL, thread->tid, now, now, false);
	}
	if (stays)
		return;
	if (task->__state & TASK_DEAD && !thread->told_status)
		loss_count(SCHED_WAIT, false);
	thread_forget(task);
}

static __always_inline void switch_in(struct task_struct *task, struct cpu_context *cpu,
				      __u64 *clock, __u16 flags)
{
	struct thread *thread = thread_find(task);
	struct work *work = work_of(WORK_SWITCH);
	bool stays = task_is_traced(task, bpf_get_smp_processor_id());

	if (!thread && stays && swept)
		thread_add_running(task, time_once(clock));
	else if (!thread && stays)
		thread = thread_add_early(task, false);
	if (!thread || !work)
		return;

	__u64 phase = thread->phase, since = phase_time(phase), now = time_once(clock);

	if (!phase_change(thread, phase, now))
		return;
	if (phase & PHASE_WAITING && !paused_ever_since(since)) {
		wait_build(work, thread, task, since, now);
		work->record.site.flags |= flags;
		wait_send(work);
		if (work->record.user_ip && stack_can_follow(thread)) {
			cpu->owed.since = since;
			cpu->owed.until = now;
			cpu->owed.sp = task_user_register(task, REGS_SP);
			cpu->owed.tid = thread->tid;
		}
	} else if (!(phase & PHASE_WAITING) && phase != phase_time(state.started)) {
		/* The first sweep takes a thread for running until it is quite off its CPU. */
		count_missed_switch();
	}
	thread->waker.kind = WAKER_NONE;
	if (!stays)
		thread_forget(task);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *args)
{
	struct cpu_context *cpu = context_here();
	struct task_struct *next = (struct task_struct *)args[2];
	__u64 now = 0;

	if (!cpu)
		return 0;
	context_switched(cpu);
	cpu->current = (__u64)next;
	if (!rules.can_resume)
		send_owed_stack(args, cpu);
	cpu->owed.since = 0;
	if (!task_is_stranger((struct task_struct *)args[1]))
		switch_out(args, &now);
	if (!task_is_stranger(next))
		switch_in(next, cpu, &now, 0);
	return 0;
}

/* Only one of these two is loaded. */

SEC("raw_tp/sched_exit_tp")
int on_resume(void *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_context *cpu = context_here();
	__u64 now = 0;

	if (!cpu)
		return 0;
	/* Some kernels run no programs on behalf of certain tasks, such as the one before this. */
	if (cpu->current != (__u64)task) {
		cpu->current = (__u64)task;
		cpu->owed.since = 0;
		if (!task_is_stranger(task))
			switch_in(task, cpu, &now, WAIT_SEEN_LATE);
	}
	send_owed_stack(args, cpu);
	return 0;
}

SEC("raw_tp/sys_exit")
int on_syscall_exit(void *args)
{
	struct cpu_context *cpu = context_here();

	if (cpu)
		send_owed_stack(args, cpu);
	return 0;
}

/* Execs and exits. */

/* An exec renames the task just before perf tells of it. A command's life starts here. */
SEC("raw_tp/task_rename")
int on_rename(void *args)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!task_bits(task, in_execve) || !task_is_traced(task, bpf_get_smp_processor_id()))
		return 0;

	__u64 now = even_now();
	struct thread *thread = thread_find(task) ?: thread_add_running(task, now);

	if (thread) {
		thread->exec_time = now;
		thread->tid = task_tid(task); /* a second thread has taken the leader's */
	}
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = task_is_stranger(task) ? NULL : thread_find(task);
	struct sched_record *record = thread ? scratch_claim(SCHED_WAIT) : NULL;

	if (!record)
		return 0;

	__u64 start = task->mm->arg_start, size = task->mm->arg_end - start;

	sched_fill(record, thread, task, SCHED_ARGV, 0, thread->exec_time ?: even_now());
	record->argv.late = !thread->exec_time;
	record->argv.cut = size > SCHED_ARGV_BYTES;
	thread->exec_time = 0;
	clamp(size, SCHED_ARGV_BYTES);
	if (bpf_probe_read_user(record + 1, size, (void *)start))
		size = 0;
	if (!part_submit(record, sizeof(*record) + size))
		loss_count(SCHED_WAIT, true);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = task_is_stranger(task) ? NULL : thread_find(task);
	struct sched_record record;

	if (!thread)
		return 0;
	sched_fill(&record, thread, task, SCHED_STATUS, 0, exit_status_time());
	record.status = task_exit_status(task);
	thread->told_status = ring_try_output(&record.header, sizeof(record));
	return 0;
}

/* Sweeps. */

/* Finds the threads that no switch has shown yet. It runs once more with no task, at its end. */
SEC("iter/task")
int sweep_start(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task) {
		swept = true;
		return 0;
	}
	if (task->flags & PF_EXITING || !task_is_traced(task, task->thread_info.cpu) ||
	    thread_find(task))
		return 0;
	if (task_is_on_cpu(task))
		thread_add_running(task, state.started);
	else
		thread_add_early(task, task->__state);
	return 0;
}

/* Ends each thread's last run or wait. Nothing more is written of it, but after a survey. */
SEC("iter.s/task")
int sweep_end(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_find(task) : NULL;
	struct work *work = work_of(WORK_SWEEP);

	if (!thread || !work)
		return 0;
	if (state.surveying) {
		send_interim(context, work, task, thread);
		return 0;
	}

	__u64 phase = thread->phase, now;

	/* If the thread moves on meanwhile, the stack is of no wait, and is dropped. */
	if (phase & PHASE_WAITING && task_has_user_stack(task))
		send_sleeper_stack(context, task, thread->tid, phase_time(phase), even_now() - 1,
				   true);
	/* The program may have slept, and the entry may have gone to another task. */
	thread = thread_find(task);
	if (!thread)
		return 0;
	phase = __sync_lock_test_and_set(&thread->phase, PHASE_CLOSED);
	now = even_now();
	if (phase & PHASE_WAITING) {
		wait_build(work, thread, task, phase_time(phase), now);
		work->record.site.flags |= WAIT_IS_UNFINISHED;
		wait_send(work);
	} else if (phase != PHASE_CLOSED) {
		send_running(thread, task, task->thread_info.cpu, phase, now);
	}
	return 0;
}

CHECK_PARTS(SCHED_PARTS)
