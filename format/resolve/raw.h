/* An event as the kernel tells it, in pids and addresses, before anything has a name. */
#pragma once

#include "format/model/event.h"

enum raw_type {
	RAW_NONE,     /* nothing that kt has a use for */
	RAW_MEASURED, /* becomes an event of @event_type, which need have no schema */
	RAW_FORK,
	RAW_COMM,
	RAW_EXIT,
	RAW_MMAP,
	RAW_CGROUP,
	RAW_KSYMBOL, /* kernel code that came or went: a BPF program, a trampoline */
	RAW_SWITCH,  /* the task went on or off a CPU */
	RAW_LOST,
	RAW_THROTTLE,
	RAW_PAUSE,
};

enum raw_mode {
	RAW_MODE_NONE, /* there is no @ip */
	RAW_MODE_USER,
	RAW_MODE_KERNEL,
	RAW_MODE_OTHER, /* a guest or the hypervisor */
};

/* Enough of a stack to find the callers that a frame-pointer chain skips at its start. */
#define LEAF_STACK_BYTES 256

/* What was captured of a stack. The arrays hold little-endian 64-bit words, maybe unaligned. */
struct raw_stack {
	enum raw_mode mode;
	uint64_t ip;

	/* The kernel's own walk, leaf first, with PERF_CONTEXT_* markers before each part. */
	struct bytes chain;
	uint32_t chain_limit; /* a walk this long was cut by the kernel; 0 if not known */
	bool deferred;	      /* its user part was left to a later record, and is missing */

	bool in_hook;	   /* it starts in a BPF program, whose frames are left out */
	bool in_interrupt; /* it ends with the handler: the code that was interrupted is left out */

	/* User registers, one for each bit of @regs_mask in perf's numbering; empty if none. */
	struct bytes regs;
	uint64_t regs_mask;
	bool regs_32bit;

	/* User memory from the stack pointer up. It never reaches a trace. */
	bool has_memory; /* it was asked for, even if none could be copied */
	bool unwinds;	/* more than LEAF_STACK_BYTES were, so @chain serves only where that ends */
	bool shortened; /* by the recorder, under pressure */
	struct bytes memory;

	struct bytes script; /* interpreted frames, as in format/resolve/script.h */
};

/* How much raw_stack_copy() writes. */
static inline size_t raw_stack_size(const struct raw_stack *stack)
{
	return stack->chain.size + stack->regs.size + stack->memory.size + stack->script.size;
}

/* A copy of @stack whose arrays are in @room. */
static inline struct raw_stack raw_stack_copy(const struct raw_stack *stack, uint8_t *room)
{
	struct raw_stack copy = *stack;
	struct bytes *arrays[] = { &copy.chain, &copy.regs, &copy.memory, &copy.script };

	for (size_t i = 0; i < ARRAY_SIZE(arrays); room += arrays[i++]->size)
		if (arrays[i]->size)
			arrays[i]->data = memcpy(room, arrays[i]->data, arrays[i]->size);
	return copy;
}

/* A second task, such as a waker. Its stack is resolved in its own address space. */
struct raw_peer {
	bool present;
	int32_t pid, tid; /* -1 if there is no task, as in an interrupt */
	const char *comm; /* its name, if that was captured; or NULL */
	uint64_t time;	  /* when @stack was captured; 0 for the time of the event */
	struct raw_stack stack;
};

struct raw_mmap {
	uint64_t start, size, offset;
	uint32_t prot; /* as in struct event */
	bool kernel;   /* only a perf.data has these */
	/* The kernel gives a build-id or an inode, not both. */
	struct bytes build_id;
	uint32_t major, minor;
	uint64_t inode, generation;
	const char *path; /* as the kernel wrote it: may end in " (deleted)", or be "//anon" */
};

/* What it points to need only last for the call that it is passed to. */
struct raw_event {
	enum raw_type type;
	enum event_type event_type;
	uint32_t flags;	       /* enum event_flag */
	int32_t pid, tid, cpu; /* -1 if not known */
	/* A task record from outside the target: it keeps names right, and is not stored. */
	bool untraced;
	uint64_t time;
	uint64_t cgroup; /* its id; 0 if not known */

	/* As in struct event. The schema must outlive the resolver. */
	const struct schema *schema;
	uint64_t period;
	struct bytes data;
	struct raw_stack stack;
	uint32_t parts;
	uint64_t duration;
	int64_t ret;
	struct raw_peer peer;
	uint64_t futex; /* of a wait: its variable's name, if it has one, becomes the object */

	union {
		struct {
			int32_t pid, tid;
			/* A synthesized FORK may name the task; it inherits no mappings. */
			const char *comm;
		} parent; /* FORK and EXIT */
		const char *comm;
		struct raw_mmap mmap;
		const char *cgroup_path; /* of @cgroup */
		struct {
			uint64_t start, size;
			bool removed, bpf;
			const char *name;
			const char *module; /* in brackets; NULL unless kt wrote the record */
		} ksymbol;
		struct {
			bool out, preempted;
		} context_switch;
		struct {
			uint64_t count;
			enum loss_cause cause;
			uint64_t until; /* when it was over, if that is known */
			uint64_t since; /* the earliest that it began, or 0 */
		} lost;			/* with no schema: task and mapping records were lost */
	};
};

/* Whether it tells of a task's life, name or mappings. */
static inline bool raw_is_task_record(const struct raw_event *raw)
{
	return raw->type == RAW_FORK || raw->type == RAW_COMM || raw->type == RAW_EXIT ||
	       raw->type == RAW_MMAP;
}
