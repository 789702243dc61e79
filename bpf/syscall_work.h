/*
 * The buffer in which a program gathers the copies of one call, and the ways to add to it.
 *
 * Whatever loops or is used often is a global function that keeps its state in the buffer: the
 * verifier checks it once, however it is reached. Calls may nest seven deep, as those for a message
 * do.
 */
#pragma once

#include "bpf/output.h"
#include "bpf/syscall.h"

#define LEAST_PAGE_BYTES 4096

DEFINE_CONSTANT(struct syscall_rules, rules);

struct work {
	__u64 borrowed; /* it is a spare one, and in use */
	__u64 task;
	struct step step; /* the one being taken */
	__u32 root;	  /* where its first copy is */
	__u32 control;	  /* where its last copy of control messages is, or 0 */
	__u32 faulted;	  /* some of it was not resident */
	__u32 word;	  /* the size of the task's pointers */
	__u32 discarded;  /* the call received data without writing it */
	__u32 chosen;	  /* in a sweep: the steps to take, with a bit for each */
	__s64 room;	  /* what OP_REMEMBER found, or -1 */
	__u64 unfilled;	  /* how much received data the next buffers hold */
	struct path_walk walk;
	struct call_record record;
	/* The verifier knows the bounds of an offset and of a size, but not those of their sum. */
	__u8 copies[CALL_ROOM + sizeof(struct copy) + COPY_MAX_BYTES + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct work));
} works SEC(".maps");

/* The index of a spare buffer, or -1. */
__noinline int work_borrow(void)
{
	__u32 count = rules.spare_works;

	for (__u32 i = 1; i <= count; i++) {
		__u32 index = i;
		struct work *work = bpf_map_lookup_elem(&works, &index);

		if (work && !__sync_val_compare_and_swap(&work->borrowed, 0, 1))
			return i;
	}
	return -1;
}

/* NULL only on a CPU that came online late, when all spare buffers are in use. */
static __always_inline struct work *work_claim(__u32 program)
{
	__u32 slot = cpu_here()->slot;
	__u32 index = 1 + rules.spare_works + slot * WORKS_PER_CPU + program;

	if (rules.spare_works && slot == NO_SLOT)
		index = work_borrow();
	return bpf_map_lookup_elem(&works, &index);
}

static __always_inline void work_release(struct work *work)
{
	if (rules.spare_works && work->borrowed)
		store_release(&work->borrowed, 0);
}

/* For the iterator, which only the recorder's drain thread runs. */
static __always_inline struct work *work_of_sweep(void)
{
	__u32 index = 0;

	return bpf_map_lookup_elem(&works, &index);
}

static __always_inline struct copy *copy_at(struct work *work, __u64 offset)
{
	if (offset > CALL_ROOM)
		return NULL;
	clamp(offset, CALL_ROOM);
	return (struct copy *)(work->copies + offset);
}

/* Starts an empty copy. With no room even for that, its root is marked as truncated. */
static __always_inline struct copy *copy_open(struct work *work, __u32 depth, __u32 slot)
{
	struct copy *copy = copy_at(work, work->record.size);

	if (!copy) {
		copy = copy_at(work, work->root);
		if (copy)
			copy->flags |= COPY_TRUNCATED;
		return NULL;
	}
	copy->size = 0;
	copy->slot = slot;
	copy->depth = depth;
	copy->flags = work->step.when > WHEN_ENTRY_ONLY ? COPY_WRITTEN : 0;
	work->record.size += sizeof(*copy);
	return copy;
}

/* How much of @most bytes the call still has room for. */
static __always_inline __u64 copy_allowance(const struct work *work, __u64 most)
{
	__u64 used = work->record.size, left = used < CALL_MAX_BYTES ? CALL_MAX_BYTES - used : 0;

	return most < left ? most : left;
}

static __always_inline void copy_close(struct work *work, struct copy *copy, __u32 size)
{
	copy->size = size;
	work->record.size += size;
}

static __always_inline int copy_fail(struct work *work, struct copy *copy)
{
	copy->flags = (copy->flags & ~COPY_TRUNCATED) | COPY_UNREADABLE;
	work->faulted = true;
	return 0;
}

/* A depth and a slot in one argument, since a function has only five. */
#define PLACE(depth, slot) ((depth) << 16 | (slot))

/* How many bytes at @address precede the first page that cannot be read. Overwrites @scratch. */
static __always_inline __u64 readable_length(void *scratch, __u64 address)
{
	__u64 end = address;

#pragma nounroll
	for (int i = 0; i <= COPY_MAX_BYTES / LEAST_PAGE_BYTES; i++) {
		if (bpf_probe_read_user(scratch, 1, (void *)end))
			break;
		end = (end | (LEAST_PAGE_BYTES - 1)) + 1;
	}
	return end - address;
}

/* Copies @size bytes, cut to @most and to those that can be read. Returns how many it has kept. */
static __always_inline int copy_memory_inline(struct work *work, __u32 place, __u64 address,
					      __u64 size, __u32 most)
{
	struct copy *copy = copy_open(work, place >> 16, place);

	if (!copy)
		return 0;

	__u64 allowed = copy_allowance(work, most);

	if (size > allowed) {
		size = allowed;
		copy->flags |= COPY_TRUNCATED;
	}
	if (!size)
		return 0;
	clamp(size, COPY_MAX_BYTES);
	if (bpf_probe_read_user(copy + 1, size, (void *)address)) {
		__u64 readable = readable_length(copy + 1, address);

		work->faulted = true;
		if (readable < size) {
			size = readable;
			copy->flags |= COPY_TRUNCATED;
		}
		clamp(size, COPY_MAX_BYTES);
		if (!size || bpf_probe_read_user(copy + 1, size, (void *)address))
			return copy_fail(work, copy);
	}
	copy_close(work, copy, size);
	return size;
}

__noinline int copy_memory(struct work *work, __u32 place, __u64 address, __u64 size, __u32 most)
{
	return work ? copy_memory_inline(work, place, address, size, most) : 0;
}

/* Copies a string of up to @most bytes, without its NUL. */
__noinline int copy_string(struct work *work, __u32 place, __u64 address, __u32 most)
{
	struct copy *copy = work ? copy_open(work, place >> 16, place) : NULL;

	if (!copy)
		return 0;

	__u64 allowed = copy_allowance(work, most);

	clamp(allowed, COPY_MAX_BYTES);

	/* One byte more than is kept tells a string that just fits from one that does not. */
	long size = bpf_probe_read_user_str(copy + 1, allowed + 2, (void *)address);

	if (size < 0)
		return copy_fail(work, copy);
	/* That counts the NUL, except that Linux 6.1 gives 0 for an empty string. */
	size -= size > 0;
	if (size > (long)allowed) {
		size = allowed;
		copy->flags |= COPY_TRUNCATED;
	}
	copy_close(work, copy, size);
	return 0;
}

/* Bytes that were copied earlier, by their @offset among the copies. */
static __always_inline void *copied(struct work *work, __u64 offset)
{
	return copy_at(work, offset);
}

/* Where the bytes of the next copy will be. */
static __always_inline __u32 next_bytes(const struct work *work)
{
	return work->record.size + sizeof(struct copy);
}
