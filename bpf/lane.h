/*
 * A faster way to the recorder for small records: a queue for each CPU in shared memory.
 *
 * A ring takes a lock and two atomic operations for each record, which stall until the record has
 * reached memory. A lane takes plain stores, because it has one writer: only one program of a
 * recording may use it, and only one that the kernel never runs twice at once on a CPU. That holds
 * for a tracepoint's program even where it can be preempted, but not for a uprobe's. What does not
 * fit goes to the ring, so a full lane loses nothing, and nor does a CPU without one.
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

/* Reads @record up to the next multiple of LANE_STRIDE. */
static __always_inline bool lane_try_output(const void *record, __u64 size)
{
	__u32 slot = cpu_here()->slot;
	struct lane_header *lane = config.lane_bytes ? bpf_map_lookup_elem(&lanes, &slot) : NULL;

	if (!lane || size > LANE_MAX_RECORD)
		return false;

	__u64 head = lane->head, after = head + lane_span(size);

	if (after + LANE_STRIDE - *(volatile __u64 *)&lane->tail > config.lane_bytes)
		return false;

	__u64 *to = (void *)(lane + 1) + (head & (config.lane_bytes - 1));

	*to++ = size;
#pragma unroll
	for (__u64 at = 0; at < LANE_MAX_RECORD; at += LANE_STRIDE)
		if (at < size)
			__builtin_memcpy(to + at / 8, (const __u64 *)record + at / 8, LANE_STRIDE);
	store_release(&lane->head, after);
	if ((head ^ after) >= config.lane_bytes / WAKEUPS_PER_LANE)
		lane_wake();
	return true;
}
