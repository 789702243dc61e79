/* What the syscall programs and record/syscall/ agree on. */
#pragma once

#include "bpf/shared.h"

/* clang-format off */
#define SYSCALL_PARTS(MAP, PROGRAM, CONSTANT) \
	CONSTANT(struct syscall_rules, rules) \
	MAP(works) MAP(lanes) \
	PROGRAM(syscall_enter) PROGRAM(syscall_exit) \
	PROGRAM(syscall_enter_perf) PROGRAM(syscall_exit_perf) \
	PROGRAM(syscall_exec) PROGRAM(syscall_death) PROGRAM(syscall_sweep)
/* clang-format on */

#define CALL_ARGS 6
#define CALL_RESULT CALL_ARGS /* in place of an argument's index */
#define NO_CPU 0xffff

#define COPY_MAX_BYTES 32768 /* of one copy */
#define COPY_MAX_ITEMS 1024  /* of an array of pointers that are followed */
#define CALL_MAX_BYTES 49152 /* of all copies at one end of a call; beyond it they are empty */
#define CALL_ROOM 61440	     /* beyond it they are left out */
#define CALL_SEND_BYTES (CALL_ROOM + 16)

/*
 * The kernel never runs a program twice at once on a CPU, so each has a buffer of its own there.
 * In the map, the sweep's buffer comes first, then the spare ones, then these.
 */
enum {
	WORK_ENTER,
	WORK_EXIT,
	WORKS_PER_CPU
};

/* The kind of a record is the index of its plan. */
#define ABI_NUMBERS 512
enum {
	KIND_ANY,				 /* for losses only */
	KIND_PART,				 /* what was copied at entry, sent ahead */
	KIND_PENDING,				 /* a call that is still blocked */
	KIND_UNKNOWN,				 /* a number beyond the two ranges below */
	KIND_NATIVE,				 /* plus the number */
	KIND_COMPAT = KIND_NATIVE + ABI_NUMBERS, /* likewise, for the 32-bit ABI */
	KIND_VARIANTS = KIND_COMPAT + ABI_NUMBERS,
	KINDS = KIND_VARIANTS + 256,
};

enum step_op {
	OP_PATH,	/* of a descriptor */
	OP_STRING,	/* of at most @most bytes */
	OP_MEMORY,	/* likewise */
	OP_STRINGS,	/* an array of them that ends in NULL */
	OP_TALLY,	/* the same, only counted */
	OP_POINTERS,	/* an array of pointers to @most bytes each */
	OP_IOVECS,	/* and @most bytes of each buffer */
	OP_MESSAGES,	/* msghdr or mmsghdr, by @unit, and all that they point to */
	OP_ENVIRONMENT, /* as OP_STRINGS, but an execve moves it elsewhere */
	OP_WITH_STRING, /* a struct, and the string that its pointer at @member leads to */
	OP_WITH_SIGSET, /* likewise, for a set of signals */
	OP_WITH_FILTER, /* likewise, for the instructions of a sock_fprog */
	OP_REMEMBER,	/* the length that SOURCE_POINTED finds, before the kernel changes it */
};

enum step_when {
	WHEN_ENTRY,
	WHEN_ENTRY_ONLY, /* the call changes it, so it cannot be retried at exit */
	WHEN_SUCCESS,
	WHEN_POSITIVE,
	WHEN_RESTARTED, /* a sleep was cut short */
	WHEN_REAPED,	/* waitid has found a child */
};

enum length_source {
	SOURCE_ONE,
	SOURCE_ARG,
	SOURCE_RESULT,	     /* but no more than @source_arg */
	SOURCE_POINTED,	     /* 32 bits at @source_offset from where @source_arg points */
	SOURCE_CAPABILITIES, /* as many sets as the version that @source_arg points to has */
};

/* Any greater number is the size of an array's items, each of which starts with a descriptor. */
enum descriptor_layout {
	DESCRIPTORS_NONE,
	DESCRIPTORS_IN_SET,
	DESCRIPTORS_IN_CONTROL,
	DESCRIPTORS_IN_SIGINFO,
};

/* Copies what one argument refers to: ((source + @bias) >> @shift) * @unit bytes. */
struct step {
	__u8 op, arg, when;
	__u8 source, source_arg, source_offset;
	__u8 source_is_int;
	__u8 shift;
	__u8 receives; /* the kernel fills the buffers behind it */
	union {
		__u8 member;
		__u8 descriptors; /* OP_MEMORY: where the copy has some, as enum descriptor_layout
				   */
	};
	__u16 bias, unit, most;
} __attribute__((aligned(8))); /* so that it is copied by words */

enum plan_flag {
	PLAN_SELECTED = 1 << 0,
	PLAN_NO_RETURN = 1 << 1,
	PLAN_FORKS = 1 << 2,
	PLAN_EXECS = 1 << 3,
	PLAN_SETS_REGISTERS = 1 << 4, /* as sigreturn does, and a call that kt does not know may */
	PLAN_SELF_TEST = 1 << 5,      /* the call that the self-test makes, selected or not */
	PLAN_SIGNAL_FRAME = 1 << 6, /* the first argument stands for the mask in the signal frame */
};

#define PLAN_MAX_STEPS 10
#define PLAN_MAX_CHOICES 64
#define SELECT_BY_SOCKET CALL_ARGS /* in place of a selector: see socket_class() */

enum socket_class {
	SOCKET_OTHER,
	SOCKET_NETLINK_ROUTE,
	SOCKET_NETLINK,
};

struct plan {
	__u8 flags;
	__u8 entry_steps, steps; /* those for the entry come first */
	__u8 message_flags;	 /* the argument that has them, if the call receives; else 0 */
	/* If the argument @selector, under its mask, is among the choices, another plan applies. */
	__u8 selector, choices;
	__u16 first_choice;
	__u32 selector_mask;
	/* The struct that @struct_arg leads to has a descriptor at 4 * N bytes, for each bit N. */
	__u32 struct_arg;
	__u64 descriptor_words;
	struct step step[PLAN_MAX_STEPS];
};

#define MAX_CHOICES 512

/* Fixed before loading. */
struct syscall_rules {
	__u32 can_cast;	   /* the kernel has bpf_rdonly_cast() */
	__u32 may_skip;	   /* the kernel skips a program's runs while a task is preempted in it */
	__u32 spare_works; /* shared by the CPUs that come online during the recording */
	__u32 failed_only;
	__u64 least_duration;
	struct choice {
		__u32 value, kind;
	} choices[MAX_CHOICES];
	struct plan plans[KINDS];
};

enum copy_flag {
	COPY_TRUNCATED = 1 << 0,
	COPY_UNREADABLE = 1 << 1,
	COPY_WRITTEN = 1 << 2,
	/* The bits of enum path_form lie between. */
	COPY_NOTE = 1 << 6, /* a struct descriptor_note, which is part of no tree */
};

/* Its bytes follow, and then the next copy, unaligned. See struct piece for the tree they form. */
struct copy {
	__u16 size;
	__u16 slot;
	__u8 depth;
	__u8 flags;
} __attribute__((packed));

/* The path follows, and then for a socket its struct endpoints. */
struct descriptor_note {
	__s32 fd;
	__u16 path_size;
} __attribute__((packed));

#define UNIX_NAME_BYTES 108

/* Followed by the socket's own IP address and its peer's, or by the name of a Unix socket. */
struct endpoints {
	__u16 family, type, protocol;
	union {
		struct {
			__u16 port, peer_port; /* the second in network order */
		} inet;
		__u64 peer_inode;
		__u32 netlink_port;
	} __attribute__((packed));
} __attribute__((packed));

enum record_flag {
	RECORD_COMPAT = 1 << 0,
	RECORD_UNFINISHED = 1 << 1,
	RECORD_HAS_PART = 1 << 2,
	RECORD_DENIED = 1 << 3,
	RECORD_EARLY = 1 << 4,
	/* The retried argv is that of a script's interpreter, or has pointers of another size. */
	RECORD_OTHER_ARGV = 1 << 5,
};

/* Copies follow. Of two roots for one argument and direction, the later one is a retry. */
struct call_record {
	struct record_header header;
	__u64 entered;
	__s64 ret;
	__u32 number;
	__s32 caller; /* the kernel's own tid at entry; with @entered, it finds the part */
	__u16 plan;
	__u16 flags;
	__u32 size; /* of the copies */
	__u64 args[CALL_ARGS];
};
