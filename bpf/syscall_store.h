/*
 * Where a task's call waits between its entry and its exit.
 *
 * Task storage has room for every task, but each look-up is a call into the kernel. An array needs
 * none. So a task takes the array's slot that its address hashes to, and holds it until it dies.
 * Only a task that finds its slot taken uses task storage, and then keeps to that.
 */
#pragma once

#include "bpf/syscall.h"
#include "bpf/target.h"

#define KEPT_BYTES 512
#define CALL_SLOT_BITS 10

enum phase {
	PHASE_NEW, /* no call of this task has been seen */
	PHASE_OUTSIDE,
	PHASE_INSIDE,
	PHASE_IGNORED, /* inside a call that began outside the CPUs of -C or the cgroup of -G */
};

struct task_call {
	__u64 owner; /* of a slot: the address of its task, or 0 */
	__u8 phase;
	__u8 told_death; /* the call for which seccomp kills it has been sent */
	__u8 in_script;	 /* the kernel has replaced argv[0] */
	__u16 retries;	 /* a bit for each step */
	__u32 new_argc;
	__s32 labelled;	  /* the kernel's own tid when the record's header got its ids */
	__u64 css_serial; /* likewise, for its cgroup */
	__u64 switches;	  /* how often the task had left a CPU when the call began */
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
	__uint(max_entries, 1 << CALL_SLOT_BITS);
	__type(key, __u32);
	__type(value, struct task_call);
} call_slots SEC(".maps");

/*
 * The slot that @task may or may not hold. Its tid would not do, since an execve can change that.
 */
static __always_inline struct task_call *call_slot(struct task_struct *task)
{
	/* The verifier lets no pointer be multiplied, but the distance between two is a number. */
	__u64 distance = (__u64)task - (__u64)&state;

	keep(distance);

	__u32 index = distance * 0x9e3779b97f4a7c15ULL >> (64 - CALL_SLOT_BITS);

	return bpf_map_lookup_elem(&call_slots, &index);
}

/* NULL if no call of @task has been kept yet. */
static __always_inline struct task_call *call_find(struct task_struct *task)
{
	struct task_call *slot = call_slot(task);

	if (slot && slot->owner == (__u64)task)
		return slot;
	return bpf_task_storage_get(&calls, task, NULL, 0);
}

/* For any task. One that is dying may have given up its slot already, so this never takes one. */
static __always_inline struct task_call *call_find_or_store(struct task_struct *task)
{
	return call_find(task) ?:
		       bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* For the current task. NULL if there is no memory. */
static __always_inline struct task_call *call_find_or_add(struct task_struct *task)
{
	struct task_call *call = call_find(task);

	if (call)
		return call;
	call = call_slot(task);
	if (call && !__sync_val_compare_and_swap(&call->owner, 0, (__u64)task))
		return call;
	return bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/*
 * At the death of @task. If the kernel skips that program, the slot goes to
 * the next task at the same address, which counts a call that is still open there as lost.
 */
static __always_inline void call_slot_release(struct task_struct *task)
{
	struct task_call *call = call_slot(task);

	if (!call || call->owner != (__u64)task)
		return;
	call->phase = PHASE_NEW;
	call->told_death = false;
	call->labelled = 0;
	call->announced = 0;
	store_release(&call->owner, 0);
}
