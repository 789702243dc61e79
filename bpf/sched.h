/* What the scheduler's programs and record/sched/ agree on. */
#pragma once

#include "bpf/shared.h"

/* clang-format off */
#define SCHED_PARTS(MAP, PROGRAM, CONSTANT) \
	CONSTANT(struct sched_rules, rules) \
	MAP(threads) \
	PROGRAM(on_switch) PROGRAM(on_waking) PROGRAM(on_new_task) \
	PROGRAM(on_resume) PROGRAM(on_syscall_exit) \
	PROGRAM(on_rename) PROGRAM(on_exec) PROGRAM(on_exit) \
	PROGRAM(sweep_start) PROGRAM(sweep_end) \
	PROGRAM(hardirq_enter) PROGRAM(hardirq_leave) PROGRAM(hrtimer_enter) PROGRAM(hrtimer_leave) \
	PROGRAM(softirq_enter) PROGRAM(softirq_leave) PROGRAM(on_local_packet)
/* clang-format on */

#define SCHED_CALL_NUMBERS 512 /* of each ABI */
#define SCHED_KERNEL_FRAMES 64
#define SCHED_PATH_BYTES 4096
#define SCHED_ARGV_BYTES 8192
#define SCHED_NO_CALL 0xffff

struct sched_rules {
	__u64 threshold; /* a wait this long has stacks */
	__u8 can_cast;	 /* the kernel has bpf_rdonly_cast() */
	__u8 can_resume; /* it has the tracepoint sched_exit_tp */
	__u8 paths, argv;
	/* Whether the first argument is the descriptor that a call waits on. See wait_site.call. */
	__u8 takes_descriptor[2 * SCHED_CALL_NUMBERS];
};

enum sched_kind {
	SCHED_WAIT,
	SCHED_RUNNING,
	/* These are not events. Each is ordered just ahead of the event that it is a part of. */
	SCHED_SLEEPER_STACK,
	SCHED_WAKER_STACK,
	SCHED_ARGV,
	SCHED_STATUS,
	SCHED_KINDS,
};

enum wait_flag {
	WAIT_IS_BLOCKED = 1 << 0, /* otherwise the thread stayed runnable */
	WAIT_IN_IO = 1 << 1,	  /* the kernel counts it as iowait */
	WAIT_IN_FAULT = 1 << 2,
	WAIT_IS_THROTTLED = 1 << 3,
	WAIT_IS_BIRTH = 1 << 4, /* of a new thread, for its first turn */
	WAIT_IS_EARLY = 1 << 5, /* it began before the recording */
	WAIT_IS_UNFINISHED = 1 << 6,
	WAIT_SEEN_LATE = 1 << 7, /* the thread was running again when its kernel stack was taken */
};

/* What a thread was doing when it left its CPU. */
struct wait_site {
	__u64 argument; /* the first of its syscall */
	__u16 call;  /* its number, plus SCHED_CALL_NUMBERS in the 32-bit ABI; or SCHED_NO_CALL */
	__u16 flags; /* enum wait_flag */
	__u16 cpu;
	__u16 unused;
};

enum waker_kind {
	WAKER_NONE,
	WAKER_TASK,
	WAKER_EXITING_TASK,
	WAKER_TIMER,
	WAKER_INTERRUPT,
};

/* Who ended a wait, or took the CPU from a thread that stayed runnable. */
struct waker {
	__u64 time;
	__s32 pid, tid;
	__u32 kind; /* enum waker_kind */
	__u32 unused;
	char comm[16];
};

/* The header's time is the end of what a record tells of. */
struct sched_record {
	struct record_header header;
	union {
		__u64 since;  /* the start of the wait or the run. It ties a stack to its wait. */
		__u64 status; /* SCHED_STATUS: as wait() gives it */
		struct {
			__u32 cut;  /* there was more than SCHED_ARGV_BYTES */
			__u32 late; /* it is not ordered ahead of its exec */
		} argv;		    /* SCHED_ARGV: the words follow */
	};
};

/* Followed by @frames addresses in the kernel, and then by @path_size bytes. */
struct wait_record {
	struct sched_record head;
	struct wait_site site;
	struct waker waker;
	__u64 user_ip; /* 0 unless a SCHED_SLEEPER_STACK should have come before */
	__u32 magic;   /* of the descriptor's file system */
	__u16 mode;    /* of its file; 0 if there is none */
	__u16 frames;
	__u16 path_size;
	__u16 path_form; /* enum path_form */
	__u32 unused;
};

/* The header names the thread that waits. A user stack may follow the addresses. */
struct stack_record {
	struct sched_record head;
	__u64 frames;
	__u64 kernel[];
};
