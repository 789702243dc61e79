/* Takes one step of a capture plan. */
#pragma once

#include "bpf/syscall_path.h"

#define ERESTART_RESTARTBLOCK 516
#define MAX_ENVIRONMENT 16384
#define COUNT_STRIDE 64
#define MAX_MESSAGES 64
#define SOCKADDR_MAX_BYTES 128
#define CONTROL_MAX_BYTES 2048
#define SIGSET_BYTES 8
#define FILTER_INSTRUCTION_BYTES 8
#define PATH_MAX_BYTES 4096
#define CAPABILITY_VERSION_1 0x19980330
#define UNLIMITED (~0ULL)

/* These are ABI. The plans use them for 64-bit calls only. */
struct user_iovec {
	__u64 base, length;
};

struct user_message {
	__u64 name;
	__s32 name_length;
	__u64 iov, iov_length;
	__u64 control, control_length;
	__u32 flags, padding;
	__u32 length; /* of an mmsghdr only */
};

#define SLOT_OF(member) __builtin_offsetof(struct user_message, member)

/*
 * Once volatile is cast away, clang 17 and later replace reads of @rules with its zero initialiser.
 * keep() hides from them where the pointer leads.
 */
static __always_inline const struct plan *plan_at(__u64 kind)
{
	clamp(kind, KINDS - 1);

	const struct plan *plan = (const struct plan *)&rules.plans[kind];

	keep(plan);
	return plan;
}

static __always_inline const struct step *step_at(__u64 kind, __u64 index)
{
	clamp(index, PLAN_MAX_STEPS - 1);
	return &plan_at(kind)->step[index];
}

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 argument(const struct work *work, __u64 index)
{
	if (index == CALL_RESULT)
		return work->record.ret;
	clamp(index, CALL_ARGS - 1);
	return work->record.args[index];
}

/* The pointer at @address in the task, or UNLIMITED. */
static __always_inline __u64 user_pointer(const struct work *work, __u64 address)
{
	__u64 pointer = 0;

	if (bpf_probe_read_user(&pointer, work->word == 4 ? 4 : 8, (void *)address))
		return UNLIMITED;
	return pointer;
}

/* Counting. */

__noinline long list_count_some(struct work *work, __u64 address)
{
	if (!work)
		return -1;
	for (int i = 0; i < COUNT_STRIDE; i++, address += work->word) {
		__u64 pointer = user_pointer(work, address);

		if (!pointer || pointer == UNLIMITED)
			return pointer ? -1 : i;
	}
	return COUNT_STRIDE;
}

/* The pointers before the NULL, up to MAX_ENVIRONMENT; or -1. */
__noinline int list_count(struct work *work, __u64 address)
{
	if (!work)
		return -1;
	for (int count = 0; count < MAX_ENVIRONMENT; count += COUNT_STRIDE) {
		int more = list_count_some(work, address + count * work->word);

		if (more != COUNT_STRIDE)
			return more < 0 ? -1 : count + more;
	}
	return MAX_ENVIRONMENT;
}

static __always_inline void copy_nothing(struct work *work, __u32 depth, __u32 slot)
{
	struct copy *copy = copy_open(work, depth, slot);

	if (copy)
		copy_fail(work, copy);
}

static __always_inline void copy_tally(struct work *work, __u32 slot, int count)
{
	struct copy *copy = copy_open(work, 0, slot);

	if (!copy)
		return;
	if (count == MAX_ENVIRONMENT)
		copy->flags |= COPY_TRUNCATED;
	__builtin_memcpy(copy + 1, &count, sizeof(count));
	copy_close(work, copy, sizeof(count));
}

/* Arrays whose items point to more. Each function takes the item at @slot of the copy at @array. */

__noinline int follow_pointer(struct work *work, __u32 array, __u32 slot)
{
	void *item = work ? copied(work, array + slot) : NULL;

	if (!item)
		return 0;

	__u64 address = work->word == 4 ? *(__u32 *)item : *(__u64 *)item;

	if (work->step.op != OP_POINTERS)
		return copy_string(work, PLACE(1, slot), address, COPY_MAX_BYTES);
	return copy_memory(work, PLACE(1, slot), address, work->step.most, work->step.most);
}

__noinline int copy_pointers(struct work *work, __u64 address, __u64 size)
{
	if (!work)
		return 0;

	__u32 array = next_bytes(work), word = work->word;
	__u32 kept = copy_memory(work, work->step.arg, address, size, COPY_MAX_ITEMS * word);

	for (__u32 i = 0; i < COPY_MAX_ITEMS && (i + 1) * word <= kept; i++)
		follow_pointer(work, array, i * word);
	return 0;
}

__noinline int follow_iovec(struct work *work, __u32 array, __u32 depth, __u32 slot)
{
	struct user_iovec *iovec = work ? copied(work, array + slot) : NULL;

	if (!iovec)
		return 0;

	__u64 size = smaller(iovec->length, work->unfilled);

	if (work->step.receives)
		work->unfilled -= size;
	return copy_memory_inline(work, PLACE(depth, slot), iovec->base, size, work->step.most);
}

__noinline int copy_iovecs(struct work *work, __u32 place, __u64 address, __u64 size)
{
	if (!work)
		return 0;

	__u32 array = next_bytes(work), item = sizeof(struct user_iovec);
	__u32 kept = copy_memory(work, place, address, size, COPY_MAX_ITEMS * item);

	if (work->step.receives && (work->step.when <= WHEN_ENTRY_ONLY || work->discarded))
		return 0;
	for (__u32 slot = 0; slot < COPY_MAX_ITEMS * item && slot + item <= kept; slot += item)
		follow_iovec(work, array, (place >> 16) + 1, slot);
	return 0;
}

__noinline int follow_message(struct work *work, __u32 array, __u32 slot)
{
	struct user_message *message = work ? copied(work, array + slot) : NULL;

	if (!message)
		return 0;

	__u64 name_length = message->name_length > 0 ? message->name_length : 0;

	if (work->step.receives) {
		/* The kernel reports the length of the whole name, even if less of it fitted. */
		name_length = smaller(name_length, work->room);
		work->unfilled =
			work->step.unit > SLOT_OF(length) ? message->length : work->record.ret;
	}
	if (message->name)
		copy_memory(work, PLACE(1, slot + SLOT_OF(name)), message->name, name_length,
			    SOCKADDR_MAX_BYTES);
	if (message->iov)
		copy_iovecs(work, PLACE(1, slot + SLOT_OF(iov)), message->iov,
			    smaller(message->iov_length, ~0U) * sizeof(struct user_iovec));
	if (message->control) {
		work->control = work->record.size;
		copy_memory(work, PLACE(1, slot + SLOT_OF(control)), message->control,
			    message->control_length, CONTROL_MAX_BYTES);
	}
	return 0;
}

__noinline int copy_messages(struct work *work, __u64 address, __u64 size)
{
	if (!work)
		return 0;

	__u32 array = next_bytes(work), item = work->step.unit;
	__u32 kept = copy_memory(work, work->step.arg, address, size, MAX_MESSAGES * item);

	if (work->step.receives && work->step.when <= WHEN_ENTRY_ONLY)
		return 0;
	for (__u32 i = 0; i < MAX_MESSAGES && (i + 1) * item <= kept; i++)
		follow_message(work, array, i * item);
	return 0;
}

/* A struct with one pointer that is followed. */
__noinline int copy_holder(struct work *work, __u64 address, __u64 size)
{
	if (!work)
		return 0;

	__u32 start = next_bytes(work), slot = work->step.member;
	__u32 kept = copy_memory(work, work->step.arg, address, size, work->step.most);
	__u64 *pointer = copied(work, start + slot);
	__u16 *instructions = copied(work, start);

	if (!pointer || !instructions || kept < slot + sizeof(*pointer) || !*pointer)
		return 0;
	if (work->step.op == OP_WITH_STRING)
		return copy_string(work, PLACE(1, slot), *pointer, PATH_MAX_BYTES);
	size = work->step.op == OP_WITH_SIGSET ? SIGSET_BYTES :
						 *instructions * FILTER_INSTRUCTION_BYTES;
	return copy_memory(work, PLACE(1, slot), *pointer, size, COPY_MAX_BYTES);
}

/* Lengths. A negative one could not be read. */

static __always_inline __s64 pointed_length(const struct work *work)
{
	__u64 address = argument(work, work->step.source_arg) + work->step.source_offset;
	__s32 length;

	if (bpf_probe_read_user(&length, sizeof(length), (void *)address))
		return -1;
	return length > 0 ? length : 0;
}

static __always_inline __u64 argument_length(const struct work *work)
{
	__u64 value = argument(work, work->step.source_arg);

	if (work->step.source_is_int)
		return (__s32)value > 0 ? (__u32)value : 0;
	return smaller(value, ~0U);
}

static __always_inline __s64 step_length(const struct work *work)
{
	const struct step *step = &work->step;
	__s64 count = 1;

	if (step->source == SOURCE_ARG) {
		count = argument_length(work);
	} else if (step->source == SOURCE_RESULT) {
		count = smaller(work->record.ret, argument_length(work));
	} else if (step->source == SOURCE_POINTED) {
		count = pointed_length(work);
		if (step->when > WHEN_ENTRY_ONLY && work->room < count)
			count = work->room;
	} else if (step->source == SOURCE_CAPABILITIES) {
		count = pointed_length(work) == CAPABILITY_VERSION_1 ? 1 : 2;
	}
	return count < 0 ? count : (__s64)(((__u64)count + step->bias) >> step->shift) * step->unit;
}

/* Whether the kernel has written what the step copies. */
static __always_inline bool step_is_due(const struct work *work)
{
	__s64 ret = work->record.ret;
	__s32 signal = 0;

	switch (work->step.when) {
	case WHEN_SUCCESS:
		return ret >= 0;
	case WHEN_POSITIVE:
		return ret > 0;
	case WHEN_RESTARTED:
		return ret == -ERESTART_RESTARTBLOCK;
	case WHEN_REAPED:
		bpf_probe_read_user(&signal, sizeof(signal), (void *)work->record.args[2]);
		return !ret && signal;
	default:
		return true;
	}
}

static __always_inline void take_list(struct work *work, __u64 address)
{
	int count = list_count(work, address);

	/* A list that runs into an unreadable page is kept up to there. */
	if (work->step.op != OP_TALLY)
		copy_pointers(work, address,
			      (__u64)(count < 0 ? MAX_ENVIRONMENT : count) * work->word);
	else if (count < 0)
		copy_nothing(work, 0, work->step.arg);
	else
		copy_tally(work, work->step.arg, count);
}

static __always_inline void take_sized(struct work *work, __u64 address)
{
	const struct step *step = &work->step;
	__s64 size = step_length(work);

	if (work->discarded && step->op == OP_MEMORY && step->source == SOURCE_RESULT)
		return;
	work->unfilled = step->receives ? (__u64)work->record.ret : UNLIMITED;
	if (size < 0)
		copy_nothing(work, 0, step->arg);
	else if (step->op == OP_MEMORY)
		copy_memory_inline(work, step->arg, address, size, step->most);
	else if (step->op == OP_POINTERS)
		copy_pointers(work, address, size);
	else if (step->op == OP_IOVECS)
		copy_iovecs(work, step->arg, address, size);
	else if (step->op == OP_MESSAGES)
		copy_messages(work, address, size);
	else
		copy_holder(work, address, size);
}

/* Notes the descriptors in what the step has copied. */
static __always_inline void step_note_descriptors(struct work *work)
{
	const struct step *step = &work->step;
	const struct plan *plan = plan_at(work->record.plan);

	if (work->control)
		note_contents(work, work->control, DESCRIPTORS_IN_CONTROL);
	else if (step->op == OP_MEMORY && step->descriptors)
		note_contents(work, work->root, step->descriptors);
	else if (plan->descriptor_words && step->arg == plan->struct_arg &&
		 step->when <= WHEN_ENTRY_ONLY)
		note_structs(work, step->op == OP_POINTERS, plan->descriptor_words);
}

/*
 * Takes step @index of the record's plan. A @moved address replaces that of the argument. Returns
 * whether it is worth trying again at exit.
 */
__noinline int step_take(struct work *work, __u64 index, __u64 moved)
{
	if (!work)
		return false;

	const struct step *step = &work->step;

	work->step = *step_at(work->record.plan, index);
	work->root = work->record.size;
	work->control = 0;
	work->faulted = false;
	if (!step_is_due(work))
		return false;

	__u64 address = moved ?: argument(work, step->arg);

	if (step->op == OP_PATH)
		copy_path(work, step->arg, address);
	else if (!address)
		return false;
	else if (step->op == OP_REMEMBER)
		work->room = pointed_length(work);
	else if (step->op == OP_STRING)
		copy_string(work, step->arg, address, step->most);
	else if (step->op == OP_STRINGS || step->op == OP_ENVIRONMENT || step->op == OP_TALLY)
		take_list(work, address);
	else
		take_sized(work, address);
	step_note_descriptors(work);
	return work->faulted && step->when == WHEN_ENTRY;
}
