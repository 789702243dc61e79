/*
 * The inputs of a call that was blocked before the recording began. They are in another task's
 * memory, which only a sleepable program can read, so the steps of syscall_steps.h do not serve.
 * Pointers within what is copied here are not followed.
 */
#pragma once

#include "bpf/syscall_steps.h"

/* Makes step @index the current one. Takes it if it needs no memory, or else returns how much. */
__noinline int blocked_step_begin(struct work *work, __u32 index)
{
	if (!work)
		return 0;

	const struct step *step = &work->step;

	work->step = *step_at(work->record.plan, index);
	work->root = work->record.size;
	if (step->op == OP_PATH)
		copy_path(work, step->arg, argument(work, step->arg));
	if (!argument(work, step->arg))
		return 0;
	if (step->op == OP_STRING)
		return step->most + 1;
	if ((step->op != OP_MEMORY && step->op != OP_IOVECS && step->op != OP_MESSAGES) ||
	    (step->source != SOURCE_ONE && step->source != SOURCE_ARG))
		return 0;
	return smaller(step_length(work), COPY_MAX_BYTES + 1);
}

/* Makes a copy of the @got bytes that have been put in its place, out of @wanted. */
__noinline int blocked_step_end(struct work *work, __u64 got, __u64 wanted)
{
	struct copy *copy = work ? copy_open(work, 0, work->step.arg) : NULL;

	if (!copy)
		return 0;
	clamp(got, COPY_MAX_BYTES);
	if (work->step.op == OP_STRING) {
		long length = bpf_probe_read_kernel_str(copy + 1, got + 1, copy + 1) - 1;

		if (length >= 0 && (__u64)length < got)
			got = wanted = length;
	}
	if (got < wanted)
		copy->flags |= COPY_TRUNCATED;
	copy_close(work, copy, got);
	return 0;
}

static __always_inline void blocked_step_take(struct work *work, struct task_struct *task,
					      __u32 index)
{
	__u64 wanted = (__u32)blocked_step_begin(work, index);
	struct copy *copy = copy_at(work, work->record.size);

	if (!wanted || !copy)
		return;

	__u64 address = argument(work, work->step.arg);
	__u64 most = work->step.op == OP_MEMORY ? work->step.most : COPY_MAX_BYTES;
	__u64 size = copy_allowance(work, smaller(wanted, most));

	clamp(size, COPY_MAX_BYTES);
	if (size && bpf_copy_from_user_task(copy + 1, size, (void *)address, task, 0)) {
		/* A string may end just before a page that is not mapped. */
		size = smaller(size, LEAST_PAGE_BYTES - address % LEAST_PAGE_BYTES);
		clamp(size, COPY_MAX_BYTES);
		if (bpf_copy_from_user_task(copy + 1, size, (void *)address, task, 0)) {
			copy_nothing(work, 0, work->step.arg);
			return;
		}
	}
	blocked_step_end(work, size, wanted);
}

static __always_inline void blocked_copy_inputs(struct work *work, struct task_struct *task)
{
	work->task = (__u64)task;
	work->word = work->record.flags & RECORD_COMPAT ? 4 : 8;
#pragma nounroll
	for (__u32 i = 0; i < PLAN_MAX_STEPS && i < plan_at(work->record.plan)->entry_steps; i++)
		blocked_step_take(work, task, i);
}
