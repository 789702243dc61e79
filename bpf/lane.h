/*
 * A faster way to the recorder for small records: a queue for each CPU in shared memory.
 *
 * A ring takes a lock and two atomic operations for each record, which stall until the record has
 * reached memory, and a stack goes there by way of a scratch slot. A lane takes plain stores,
 * because it has one writer: only one program of a recording may use it, and only one that the
 * kernel never runs twice at once on a CPU. That holds for a tracepoint's program even where it can
 * be preempted, but not for a uprobe's. What does not fit goes to the ring, so a full lane loses
 * nothing, and nor does a CPU without one.
 */
#pragma once

#include "bpf/output.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
} lanes SEC(".maps");

/* The recorder waits on the ring, so that is where it is woken. */
static __always_inline void lane_wake(void)
{
	void *ring = ring_here();
	void *nothing = ring ? bpf_ringbuf_reserve(ring, 1, 0) : NULL;

	if (nothing)
		bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}

static __always_inline struct lane_header *lane_here(void)
{
	__u32 slot = cpu_here()->slot;

	return config.lane_bytes ? bpf_map_lookup_elem(&lanes, &slot) : NULL;
}

/* The word for the next record's size, which the record follows. */
static __always_inline __u64 *lane_next_place(struct lane_header *lane, __u64 head)
{
	return (void *)(lane + 1) + (head & (config.lane_bytes - 1));
}

/*
 * Copies the current task's stack straight to its place, behind the @size bytes of the record that
 * is being written. Returns the new size. Global, so that the verifier checks it once.
 */
__noinline int lane_add_stack(__u64 size)
{
	struct lane_header *lane = lane_here();

	if (!lane || config.stacks != TRACER_STACKS_COPY)
		return 0;
	clamp(size, LANE_MAX_RECORD);
	return record_add_copy((void *)(lane_next_place(lane, lane->head) + 1), size, NULL, NULL,
			       false);
}

/*
 * Adds the stack, if stacks were asked for. Reads @record up to the next multiple of LANE_STRIDE.
 */
static __always_inline bool lane_try_output(const void *record, __u64 size)
{
	struct lane_header *lane = lane_here();

	if (!lane || size > LANE_MAX_RECORD)
		return false;

	__u64 head = lane->head, *to = lane_next_place(lane, head);
	__u64 reach =
		head + lane_span(size) + LANE_STRIDE + (config.stacks ? config.stack_room : 0);

	if (reach - *(volatile __u64 *)&lane->tail > config.lane_bytes)
		return false;
#pragma unroll
	for (__u64 at = 0; at < LANE_MAX_RECORD; at += LANE_STRIDE)
		if (at < size)
			__builtin_memcpy(to + 1 + at / 8, (const __u64 *)record + at / 8,
					 LANE_STRIDE);
	if (config.stacks == TRACER_STACKS_COPY)
		size = (__u32)lane_add_stack(size);
	*to = size;

	__u64 after = head + lane_span(size);

	store_release(&lane->head, after);
	if ((head ^ after) >= config.lane_bytes / WAKEUPS_PER_LANE)
		lane_wake();
	return true;
}
