/* The records of the scheduler's programs. */
#pragma once

#include "bpf/sched_thread.h"

static __always_inline void sched_fill(struct sched_record *record, const struct thread *thread,
				       struct task_struct *task, __u16 kind, __u64 since,
				       __u64 time)
{
	record->header = (struct record_header){
		.time = time,
		.cgroup = task_cgroup(task),
		.pid = thread->pid,
		.tid = thread->tid,
		.kind = kind,
		.cpu = bpf_get_smp_processor_id(),
		.client = config.client,
	};
	record->since = since;
}

static __always_inline void send_running(const struct thread *thread, struct task_struct *task,
					 __u32 cpu, __u64 since, __u64 until)
{
	struct sched_record record;

	if (paused_ever_since(since))
		return;
	sched_fill(&record, thread, task, SCHED_RUNNING, since, until);
	record.header.cpu = cpu;
	ring_output(&record.header, sizeof(record));
}

static __always_inline bool task_has_user_stack(struct task_struct *task)
{
	return !(task->flags & (PF_EXITING | PF_NO_USER_CODE));
}

static __always_inline __u64 task_user_register(struct task_struct *task, int index)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)bpf_task_pt_regs(task) + index);
	return value;
}

/* Adds the type and the path of the struct file at @file to the record. */
__noinline int wait_add_file(struct work *work, __u64 file)
{
	if (!work || !path_begin(work, file))
		return 0;

	struct wait_record *record = &work->record;
	__u32 start = record->frames * 8;

	record->mode = PEEK(inode, PEEK(dentry, work->walk.dentry, d_inode), i_mode);
	record->magic = PEEK(super_block, PEEK(dentry, work->walk.dentry, d_sb), s_magic);
	work->walk.end = start;
	record->path_form = rules.paths ? path_gather(work) : 0;
	if (record->path_form)
		record->path_size = work->walk.end - start;
	return 0;
}

/* Builds the record of a wait of @task, which is not on a CPU, in @work. */
static __always_inline void wait_build(struct work *work, const struct thread *thread,
				       struct task_struct *task, __u64 since, __u64 until)
{
	struct wait_record *record = &work->record;

	sched_fill(&record->head, thread, task, SCHED_WAIT, since, until);
	record->site = thread->site;
	record->waker = thread->waker;
	record->user_ip = record->mode = record->frames = record->path_size = record->path_form = 0;
	if (until - since >= rules.threshold && !(thread->site.flags & WAIT_IS_BIRTH)) {
		long size = bpf_get_task_stack(task, work->tail, SCHED_KERNEL_FRAMES * 8, 0);

		record->frames = size > 0 ? (__u64)size / 8 : 0;
		if (task_has_user_stack(task))
			record->user_ip = task_user_register(task, REGS_IP);
	}
	if (thread->file) {
		work->task = (__u64)task;
		wait_add_file(work, thread->file);
	}
}

static __always_inline void wait_send(struct work *work)
{
	__u64 size = work->record.frames * 8 + work->record.path_size;

	clamp(size, sizeof(work->tail));
	ring_output(&work->record.head.header, sizeof(work->record) + size);
}

/*
 * A scratch slot with a record that is a part of another, or NULL. Parts give way to events, so
 * that an overload costs stacks before it costs waits.
 */
static __always_inline void *part_claim(__u16 kind, __s32 tid, __u64 since, __u64 time)
{
	void *ring = ring_here();

	if (!ring || paused_ever_since(since) ||
	    bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > config.ring_bytes / 4 * 3)
		return NULL;

	struct sched_record *record = scratch_try_claim();

	if (record)
		*record = (struct sched_record){
			.header = { .time = time,
				    .tid = tid,
				    .kind = kind,
				    .client = config.client },
			.since = since,
		};
	return record;
}

static __always_inline bool part_submit(struct sched_record *record, __u64 size)
{
	__u64 most = scratch_room();

	keep(size);

	bool sent = size <= most && ring_try_output(&record->header, size);

	scratch_release(record);
	return sent;
}

/* The user stack of the wait that began at @since: that of @other, or of the current task. */
static __always_inline void send_sleeper_stack(void *context, struct task_struct *other, __s32 tid,
					       __u64 since, __u64 time, bool sleepable)
{
	struct stack_record *record = part_claim(SCHED_SLEEPER_STACK, tid, since, time);

	if (!record)
		return;
	record->frames = 0;
	part_submit(&record->head, scratch_add_stack(context, &record->head.header, sizeof(*record),
						     other, sleepable));
}

/*
 * For a survey: sends the wait or the run that @task is in, up to now, unless it leaves that
 * meanwhile. Such a record is no event, so it is not counted if there is no room for it.
 */
static __always_inline void send_interim(void *context, struct work *work, struct task_struct *task,
					 const struct thread *thread)
{
	const __u64 phase = thread->phase, since = phase_time(phase);

	if (phase == PHASE_CLOSED || paused_ever_since(since))
		return;
	if (phase & PHASE_WAITING && task_has_user_stack(task)) {
		struct stack_record *stack =
			part_claim(SCHED_SLEEPER_STACK, thread->tid, since, even_now() - 1);

		if (stack) {
			stack->head.header.interim = true;
			stack->frames = 0;
			part_submit(&stack->head, scratch_add_stack(context, &stack->head.header,
								    sizeof(*stack), task, true));
		}
	}
	/* The program may have slept, and the entry may have gone to another task. */
	thread = thread_find(task);
	if (!thread)
		return;

	struct wait_record *record = &work->record;
	__u64 size = sizeof(record->head);

	if (phase & PHASE_WAITING) {
		wait_build(work, thread, task, since, even_now());
		size = record->frames * 8 + record->path_size;
		clamp(size, sizeof(work->tail));
		size += sizeof(*record);
	} else {
		sched_fill(&record->head, thread, task, SCHED_RUNNING, since, even_now());
		record->head.header.cpu = task->thread_info.cpu;
	}
	record->head.header.interim = true;
	if (*(const volatile __u64 *)&thread->phase == phase)
		ring_try_output(&record->head.header, size);
}

/* The current stack, as that which ends the wait of @thread. */
static __always_inline void send_waker_stack(void *context, const struct thread *thread,
					     bool with_user)
{
	struct stack_record *record = part_claim(SCHED_WAKER_STACK, thread->tid,
						 phase_time(thread->phase), thread->waker.time - 1);

	if (!record)
		return;

	long bytes = bpf_get_stack(context, record->kernel, SCHED_KERNEL_FRAMES * 8, 0);

	record->frames = bytes > 0 ? (__u64)bytes / 8 : 0;

	__u64 size = sizeof(*record) + record->frames * 8;

	if (with_user)
		size = scratch_add_stack(context, &record->head.header, size, NULL, false);
	part_submit(&record->head, size);
}
