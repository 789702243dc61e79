/*
 * The inputs of a call that is blocked: all of them if it began before the recording, and else
 * those that were not resident at its entry. They are in another task's memory, which only a
 * sleepable program can read, so the steps of syscall_steps.h do not serve.
 *
 * A global function cannot be passed a task on Linux 6.1, so all that reads memory here is static.
 */
#pragma once

#include "bpf/syscall_steps.h"

struct blocked_reader {
	struct work *work;
	struct task_struct *task;
	__u32 array; /* where the items that a loop follows are among the copies */
	__u32 depth; /* of what they point to */
};

/* Makes step @index the current one. Takes it if it needs no memory, or else returns how much. */
__noinline int blocked_step_begin(struct work *work, __u32 index)
{
	if (!work)
		return 0;

	const struct step *step = &work->step;

	work->step = *step_at(work->record.plan, index);
	work->root = work->record.size;
	work->control = 0;
	/* What the call may have changed since its entry is not tried again. */
	if (step->when != WHEN_ENTRY && !(work->record.flags & RECORD_EARLY))
		return 0;
	if (step->op == OP_PATH)
		copy_path(work, step->arg, argument(work, step->arg));
	if (!argument(work, step->arg))
		return 0;
	if (step->op == OP_STRING)
		return step->most + 1;
	if ((step->op != OP_MEMORY && step->op != OP_IOVECS && step->op != OP_MESSAGES &&
	     step->op != OP_WITH_SIGSET) ||
	    (step->source != SOURCE_ONE && step->source != SOURCE_ARG))
		return 0;
	return smaller(step_length(work), COPY_MAX_BYTES + 1);
}

/*
 * Makes a copy of the @got bytes that have been put in its place, out of @wanted. Returns its size.
 */
__noinline int blocked_copy_end(struct work *work, __u32 place, __u64 got, __u64 wanted)
{
	struct copy *copy = work ? copy_open(work, place >> 16, place) : NULL;

	if (!copy)
		return 0;
	if (got == UNLIMITED)
		return copy_fail(work, copy);
	clamp(got, COPY_MAX_BYTES);
	if (work->step.op == OP_STRING) {
		long size = bpf_probe_read_kernel_str(copy + 1, got + 1, copy + 1);
		__u64 length = size > 0 ? size - 1 : 0;

		if (length < got)
			got = wanted = length;
	}
	if (got < wanted)
		copy->flags |= COPY_TRUNCATED;
	copy_close(work, copy, got);
	return got;
}

/*
 * The verifier walks a global function once, and a static one again on each path that reaches it,
 * within a budget for the whole program. So all that needs no task is global.
 */
__noinline int blocked_copy_size(struct work *work, __u64 wanted, __u64 most)
{
	return work ? copy_allowance(work, smaller(wanted, most)) : 0;
}

__noinline int blocked_step_end(struct work *work)
{
	if (work)
		step_note_descriptors(work);
	return 0;
}

/* As copy_memory() does, but of a buffer that runs into a bad page it keeps only the first page. */
static __noinline int blocked_copy(const struct blocked_reader *reader, __u32 place, __u64 address,
				   __u64 wanted, __u64 most)
{
	struct work *work = reader->work;
	struct copy *copy = copy_at(work, work->record.size);
	__u64 size = (__u32)blocked_copy_size(work, wanted, most);

	clamp(size, COPY_MAX_BYTES);
	if (copy && size &&
	    bpf_copy_from_user_task(copy + 1, size, (void *)address, reader->task, 0)) {
		size = smaller(size, LEAST_PAGE_BYTES - address % LEAST_PAGE_BYTES);
		clamp(size, COPY_MAX_BYTES);
		if (bpf_copy_from_user_task(copy + 1, size, (void *)address, reader->task, 0))
			size = UNLIMITED;
	}
	return blocked_copy_end(work, place, size, wanted);
}

static long blocked_follow_iovec(__u32 index, const struct blocked_reader *reader)
{
	__u32 slot = index * sizeof(struct user_iovec);
	const struct user_iovec *iovec = copied(reader->work, reader->array + slot);

	if (iovec)
		blocked_copy(reader, PLACE(reader->depth, slot), iovec->base, iovec->length,
			     reader->work->step.most);
	return 0;
}

static __always_inline void blocked_copy_iovecs(const struct blocked_reader *reader, __u32 place,
						__u64 address, __u64 size)
{
	struct blocked_reader items = { reader->work, reader->task, next_bytes(reader->work),
					(place >> 16) + 1 };
	__u32 kept = blocked_copy(reader, place, address, size,
				  COPY_MAX_ITEMS * sizeof(struct user_iovec));

	if (!reader->work->step.receives)
		bpf_loop(kept / sizeof(struct user_iovec), blocked_follow_iovec, &items, 0);
}

static long blocked_follow_message(__u32 index, const struct blocked_reader *reader)
{
	struct work *work = reader->work;
	__u32 slot = index * work->step.unit;
	const struct user_message *message = copied(work, reader->array + slot);

	if (!message)
		return 0;
	if (message->name)
		blocked_copy(reader, PLACE(1, slot + SLOT_OF(name)), message->name,
			     message->name_length > 0 ? message->name_length : 0,
			     SOCKADDR_MAX_BYTES);
	if (message->iov)
		blocked_copy_iovecs(reader, PLACE(1, slot + SLOT_OF(iov)), message->iov,
				    smaller(message->iov_length, ~0U) * sizeof(struct user_iovec));
	if (message->control) {
		work->control = work->record.size;
		blocked_copy(reader, PLACE(1, slot + SLOT_OF(control)), message->control,
			     message->control_length, CONTROL_MAX_BYTES);
	}
	return 0;
}

static __always_inline void blocked_step_take(struct work *work, struct task_struct *task,
					      __u32 index)
{
	__u64 wanted = (__u32)blocked_step_begin(work, index);
	const struct step *step = &work->step;
	struct blocked_reader reader = { .work = work, .task = task, .array = next_bytes(work) };
	__u64 address = argument(work, step->arg);

	if (!wanted)
		return;
	if (step->op == OP_IOVECS) {
		blocked_copy_iovecs(&reader, step->arg, address, wanted);
		return;
	}

	__u32 most = step->op == OP_MESSAGES ? MAX_MESSAGES * step->unit : step->most;
	__u32 kept = blocked_copy(&reader, step->arg, address, wanted, most);
	const __u64 *set = copied(work, reader.array);

	if (step->op == OP_MESSAGES && !step->receives)
		bpf_loop(kept / step->unit, blocked_follow_message, &reader, 0);
	else if (step->op == OP_WITH_SIGSET && kept >= sizeof(*set) && set && *set)
		blocked_copy(&reader, PLACE(1, 0), *set, SIGSET_BYTES, SIGSET_BYTES);
	blocked_step_end(work);
}

struct blocked_steps {
	struct work *work;
	struct task_struct *task;
	__u32 chosen; /* a bit for each step */
};

static long blocked_step_if_chosen(__u32 index, const struct blocked_steps *steps)
{
	if (steps->chosen >> index & 1)
		blocked_step_take(steps->work, steps->task, index);
	return 0;
}

/* Takes those steps of the entry that have a bit in @chosen. */
static __always_inline void blocked_copy_inputs(struct work *work, struct task_struct *task,
						__u32 chosen)
{
	struct blocked_steps steps = { work, task, chosen };

	work->task = (__u64)task;
	work->word = work->record.flags & RECORD_COMPAT ? 4 : 8;
	bpf_loop(plan_at(work->record.plan)->entry_steps, blocked_step_if_chosen, &steps, 0);
}
