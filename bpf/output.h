/*
 * Records, and their way to the recorder. A program that includes this file gets the target filter
 * too, and is loaded through record/bpf/tracer.h.
 *
 * A record without a stack can be built anywhere and given to ring_output(). Otherwise:
 *
 *	struct record_header *record = scratch_claim(kind);
 *
 *	if (!record)
 *		return 0;
 *	record_fill(record, task, kind, bpf_ktime_get_ns());
 *	... up to config.record_bytes ...
 *	scratch_submit(context, record, size, sleepable);
 */
#pragma once

#include "bpf/python_walk.h"
#include "bpf/target.h"

#define CONTEXT_USER ((__u64)-512) /* PERF_CONTEXT_USER */
#define STACK_TOP_SLACK 64 /* an entry routine without unwind rules is left by the words there */
#define SCRATCH_TRIES 128
#define WAKEUPS_PER_RING 8

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} first_ring SEC(".maps");

/* Filling this waits for an RCU grace period, which a machine with one ring is spared. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, TRACER_MAX_RINGS);
	__type(key, __u32);
	__array(values, struct ring);
} rings SEC(".maps");

/* A program can sleep or be preempted, so a buffer for each CPU would not be its own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

/* By kind of record. Each object has its own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct tracer_losses);
} losses SEC(".maps");

CHECK_PARTS(TRACER_PARTS)

/* Only for an event of the target. */
static __always_inline void loss_count(__u32 kind, bool ring_was_full)
{
	struct tracer_losses *counts = bpf_map_lookup_elem(&losses, &kind);

	if (counts)
		__sync_fetch_and_add(ring_was_full ? &counts->ring : &counts->capture, 1);
	order_memory();
	__sync_fetch_and_add(&state.losses, 1);
}

/*
 * Every uprobe program begins with this. Since Linux 6.13, a frame of 64 bytes or more lies in a
 * "private stack", of which a program has one for each CPU. A uprobe program that sleeps or is
 * preempted then has its variables overwritten by the next task's run. The kernel leaves a program
 * on the task's own stack if it holds a tail call, even one that is never made.
 */
static __always_inline void stay_on_task_stack(void *context)
{
	if (config.never)
		bpf_tail_call(context, NULL, 0);
}

static __always_inline void record_fill(struct record_header *record, struct task_struct *task,
					__u16 kind, __u64 time)
{
	record->time = time;
	record->cgroup = task_cgroup(task);
	record->pid = task_pid(task);
	record->tid = task_tid(task);
	record->kind = kind;
	record->cpu = bpf_get_smp_processor_id();
	record->client = config.client;
	record->interim = false;
	record->stack_at = 0;
}

static __always_inline void *ring_here(void)
{
	if (config.ring_count == 1)
		return &first_ring;

	__u32 index = cpu_here()->ring;

	return bpf_map_lookup_elem(&rings, &index);
}

/* Sends @size bytes if there is room. For records that are not events. */
static __always_inline bool ring_try_output(struct record_header *record, __u64 size)
{
	void *ring = ring_here();

	if (!ring)
		return false;

	/* A wake-up costs more than all the rest. The recorder's timer collects the tail. */
	__u64 step = config.ring_bytes / WAKEUPS_PER_RING;
	__u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	__u64 after = used + BPF_RINGBUF_HDR_SZ + ((size + 7) & ~7);
	__u64 flags = (used ^ after) >= step ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;

	return !bpf_ringbuf_output(ring, record, size, flags);
}

/* Sends @size bytes, or counts their loss. */
static __always_inline void ring_output(struct record_header *record, __u64 size)
{
	if (!ring_try_output(record, size))
		loss_count(record->kind, true);
}

__noinline int scratch_find(void)
{
	__u32 first = cpu_here()->slot * 2;

	for (__u32 i = 0; i < SCRATCH_TRIES; i++) {
		__u32 index = (first + i) % config.scratch_slots;
		struct scratch_header *slot = bpf_map_lookup_elem(&scratch, &index);

		if (slot && !__sync_val_compare_and_swap(&slot->busy, 0, 1))
			return index;
	}
	return -1;
}

/* Room for config.record_bytes and a stack, or NULL. */
static __always_inline void *scratch_try_claim(void)
{
	__u32 index = scratch_find();
	struct scratch_header *slot = bpf_map_lookup_elem(&scratch, &index);

	if (!slot)
		return NULL;
	keep(slot);
	return slot + 1;
}

/* The same, but NULL means that a loss of @kind has been counted. */
static __always_inline void *scratch_claim(__u16 kind)
{
	void *record = scratch_try_claim();

	if (!record)
		loss_count(kind, false);
	return record;
}

static __always_inline void scratch_release(void *record)
{
	store_release(&((struct scratch_header *)record - 1)->busy, 0);
}

/* Only a @sleepable program can bring in a page that is not resident. */
static __always_inline long user_read(void *to, __u32 size, __u64 address, bool sleepable)
{
	if (sleepable)
		return bpf_copy_from_user(to, size, (void *)address);
	return bpf_probe_read_user(to, size, (void *)address);
}

/* Reads the memory of @other, which takes a sleepable program, or else of the current task. */
static __always_inline long stack_read(void *to, __u32 size, __u64 address,
				       struct task_struct *other, bool sleepable)
{
	if (other)
		return bpf_copy_from_user_task(to, size, (void *)address, other, 0);
	return user_read(to, size, address, sleepable);
}

/* These three return how many bytes of @stack->data they have filled. */

static __always_inline __u64 stack_walk(void *context, struct record_stack *stack)
{
	long size =
		bpf_get_stack(context, stack->data + 1, TRACER_MAX_FRAMES * 8, BPF_F_USER_STACK);

	stack->data[0] = CONTEXT_USER;
	return 8 + (size > 0 ? size : 0);
}

/* The kernel walks only the current task's frame pointers. */
static __always_inline __u64 stack_walk_other(struct record_stack *stack, struct task_struct *other)
{
	__u64 *regs = (__u64 *)bpf_task_pt_regs(other), frame[2], count;

	stack->data[0] = CONTEXT_USER;
	bpf_probe_read_kernel(&frame[0], 8, regs + REGS_FP);
	bpf_probe_read_kernel(&frame[1], 8, regs + REGS_IP);
	for (count = 1; count <= TRACER_MAX_FRAMES;) {
		stack->data[count++] = frame[1];
		if (stack_read(frame, sizeof(frame), frame[0], other, true))
			break;
	}
	return count * 8;
}

/*
 * How many bytes from @sp on can hold frames of @task; a huge number if that is not known. Above a
 * main thread's frames lie its arguments and environment and a random gap, often ten times their
 * size. Above another thread's, C libraries put the block that its thread pointer leads to.
 */
static __always_inline __u64 stack_depth(struct task_struct *task, __u64 sp)
{
	__u64 top = task->pid == task->tgid ? task->mm->start_stack : task_thread_pointer(task);

	return sp <= top ? top - sp + STACK_TOP_SLACK : ~0ULL;
}

static __always_inline __u64 stack_copy(struct record_stack *stack, void *ring,
					struct task_struct *other, bool sleepable)
{
	struct task_struct *task = other ?: bpf_get_current_task_btf();
	__u8 *memory = (__u8 *)(stack->data + REGS_WORDS);
	__u64 wanted = config.stack_bytes, copied = 0;

	bpf_probe_read_kernel(stack->data, REGS_WORDS * 8, (void *)bpf_task_pt_regs(task));

	__u64 depth = stack_depth(task, stack->data[REGS_SP]);

	if (wanted > depth)
		wanted = depth;
	if (wanted > config.pressure_bytes &&
	    (state.pressure ||
	     (ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > config.ring_bytes / 2))) {
		wanted = config.pressure_bytes;
		stack->shortened = true;
	}
	/* Through memory, or the verifier would walk the loop once for each way to get here. */
	*(volatile __u64 *)memory = wanted;
	wanted = *(volatile __u64 *)memory;
	for (int i = 0; i <= TRACER_MAX_STACK_BYTES / TRACER_CHUNK && copied < wanted; i++) {
		__u64 address = stack->data[REGS_SP] + copied;
		__u64 size = TRACER_CHUNK - address % TRACER_CHUNK;

		if (size > wanted - copied)
			size = wanted - copied;
		keep(size);
		keep(copied);
		if (size > TRACER_CHUNK || copied > config.stack_bytes ||
		    stack_read(memory + copied, size, address, other, sleepable))
			break;
		copied += size;
	}
	return REGS_WORDS * 8 + copied;
}

/* Global, so that the verifier checks the walk once for each program. */
__noinline int python_walk_current(struct python_work *work)
{
	return work && config.stacks == TRACER_STACKS_COPY ? python_walk(work, NULL, false) : 0;
}

/* Puts the task's Python frames after @used bytes of @stack->data. Returns the new number. */
static __always_inline __u64 stack_add_python(struct record_stack *stack, __u64 used,
					      struct task_struct *other)
{
	__u64 most = REGS_WORDS * 8 + config.stack_bytes;
	volatile __u16 *words = &stack->python_bytes;

	/* Through memory, since Linux 6.1's verifier leaves the copying loop with empty bounds. */
	*words = used / 8;
	used = *words * 8ULL;
	*words = 0;
	keep(used);
	if (used > most)
		return most;

	struct python_work *work = (void *)stack->data + used;
	__u64 count = other ? python_walk(work, other, true) : python_walk_current(work);

	clamp(count, PYTHON_MAX_ITEMS);
	stack->python_bytes = count * sizeof(struct python_item);
	return used + count * sizeof(struct python_item);
}

/* The most that a scratch slot holds. */
static __always_inline __u64 scratch_room(void)
{
	__u64 head = config.record_bytes + sizeof(struct record_stack);

	if (config.stacks == TRACER_STACKS_NONE)
		return config.record_bytes;
	if (config.stacks == TRACER_STACKS_WALK)
		return head + 8 + TRACER_MAX_FRAMES * 8;
	return head + REGS_WORDS * 8 + config.stack_bytes +
	       PYTHON_MAX_ITEMS * sizeof(struct python_item);
}

/* The offset of the stack's data in a record that had @size bytes without it. */
#define stack_data_at(size) ((((size) + 7) & ~7) + sizeof(struct record_stack))

/* Begins an empty stack behind the @size bytes at @record. */
static __always_inline struct record_stack *record_open_stack(struct record_header *record,
							      __u64 size)
{
	__u64 at = stack_data_at(size) - sizeof(struct record_stack);
	struct record_stack *stack = (void *)record + at;

	record->stack_at = at;
	stack->body_end = size;
	stack->shortened = stack->python_bytes = 0;
	return stack;
}

/* For TRACER_STACKS_COPY. The record is bound for @ring, if not NULL. Returns its new size. */
static __always_inline __u64 record_add_copy(struct record_header *record, __u64 size, void *ring,
					     struct task_struct *other, bool sleepable)
{
	struct record_stack *stack = record_open_stack(record, size);

	return stack_data_at(size) +
	       stack_add_python(stack, stack_copy(stack, ring, other, sleepable), other);
}

/*
 * Adds the user stack of @other, or with NULL of the current task, to the @size bytes at @record,
 * if stacks were asked for. Returns the new size. @sleepable must be a constant.
 */
static __always_inline __u64 scratch_add_stack(void *context, struct record_header *record,
					       __u64 size, struct task_struct *other,
					       bool sleepable)
{
	__u64 most = config.record_bytes;

	keep(size);
	if (size > most)
		size = most;
	if (config.stacks == TRACER_STACKS_NONE)
		return size;
	if (config.stacks == TRACER_STACKS_COPY)
		return record_add_copy(record, size, ring_here(), other, sleepable);

	struct record_stack *stack = record_open_stack(record, size);

	return stack_data_at(size) +
	       (other ? stack_walk_other(stack, other) : stack_walk(context, stack));
}

/* Adds the current task's user stack, sends it all and releases the slot. */
static __always_inline void scratch_submit(void *context, struct record_header *record, __u64 size,
					   bool sleepable)
{
	__u64 most = scratch_room();

	size = scratch_add_stack(context, record, size, NULL, sleepable);
	keep(size);
	if (size <= most)
		ring_output(record, size);
	else
		loss_count(record->kind, false);
	scratch_release(record);
}
