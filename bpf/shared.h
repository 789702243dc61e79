/* What every BPF program and record/bpf/ agree on. Both compilers read this file. */
#pragma once

#include <linux/types.h>

#define TRACER_MAX_CPUS 8192
#define TRACER_MAX_RINGS 64
#define TRACER_MAX_RECORD 65528 /* without its stack */
#define TRACER_MAX_FRAMES 512
#define TRACER_MAX_STACK_BYTES 65536
#define TRACER_CHUNK 4096 /* stack memory is copied in pieces that cross no page */

/* The start of struct pt_regs, which is ABI: this many words, and where three of them are. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define REGS_WORDS 34
#define REGS_FP 29
#define REGS_SP 31
#define REGS_IP 32
#else
#define REGS_WORDS 21
#define REGS_FP 4
#define REGS_SP 19
#define REGS_IP 16
#endif

/*
 * The parts of an object that the recorder uses. The compiler of bpf/ checks that they exist, and
 * record/bpf/skeleton.h makes a struct of them. Each capture has such a list beside this one.
 */
/* clang-format off */
#define TRACER_PARTS(MAP, PROGRAM, CONSTANT) \
	CONSTANT(struct tracer_config, config) \
	MAP(marks) MAP(seeds) MAP(first_ring) MAP(rings) MAP(scratch) MAP(losses) \
	PROGRAM(target_seed) PROGRAM(target_fork) PROGRAM(target_exec)
/* clang-format on */

/* What the filter knows of a task. */
enum mark {
	MARK_NONE,
	MARK_HELD, /* the command, before its exec */
	MARK_TRACED,
	MARK_BYSTANDER,
	MARK_SELF_TEST, /* the recorder's thread that checks the programs before a recording */
};

#define NO_SLOT 0xffff

/* What a CPU uses. Memory is set aside only for those that are online at the start. */
struct cpu_place {
	__u16 slot; /* its rank among those, or NO_SLOT */
	__u8 ring;
	__u8 wanted; /* -C names it */
};

enum tracer_stacks {
	TRACER_STACKS_NONE,
	TRACER_STACKS_WALK,
	TRACER_STACKS_COPY
};

/* Fixed before loading, so the verifier removes the code that a recording does not need. */
struct tracer_config {
	__u64 cgroup;	     /* only this one and those below it; 0 for any */
	__u32 pid_namespace; /* the inode of the recorder's; 0 if that is the initial one */
	__s32 recorder;
	__u8 system_wide;  /* every task without a mark is traced */
	__u8 seed_mark;	   /* what the tasks in the seed map get */
	__u8 seed_threads; /* the seeds are tids, and their marks are not inherited */
	__u8 some_cpus;
	__u32 stacks; /* enum tracer_stacks */
	__u32 stack_bytes, pressure_bytes;
	__u32 stack_room;   /* how far beyond a record's end the adding of its stack may write */
	__u32 record_bytes; /* the largest record, header included, without its stack */
	__u32 scratch_slots;
	__u32 ring_count, ring_bytes;
	__u32 lane_bytes; /* 0 if there are no lanes */
	__u16 client;	  /* the number of this object among those that share the rings */
	__u16 never;	  /* 0 */
	struct cpu_place cpus[TRACER_MAX_CPUS];
};

/* Shared by all objects, and mapped into the recorder. */
struct tracer_state {
	__u64 started; /* when the recording did; 0 before that */
	__u32 running;
	__u32 self_testing;
	__u32 pressure;	    /* the recorder is falling behind */
	__u32 seeded;	    /* how many tasks of the target have been found at the start */
	__u64 paused_since; /* 0 unless the recording is paused */
	__u64 surveying;    /* so a sweep only looks, and ends nothing */
	__u64 unused[3]; /* keeps what is written under overload off the line that is always read */
	__u64 losses;	 /* rises after any counter of struct tracer_losses has */
};

/* One for each kind of record. */
struct tracer_losses {
	__u64 ring, capture;
};

struct record_header {
	__u64 time; /* its place in the order */
	__u64 cgroup;
	__s32 pid, tid; /* -1 outside the recorder's pid namespace */
	__u16 kind;	/* the program's own numbering; tells the schema */
	__u16 cpu;
	__u8 client;	/* whose program wrote it */
	__u8 interim;	/* a survey wrote it, of something that goes on */
	__u16 stack_at; /* the offset of a struct record_stack, or 0 */
};

/* Ends a record. @data runs to the record's end. */
struct record_stack {
	__u32 body_end; /* where the record ended before it was padded for this */
	__u16 shortened;
	__u16 python_bytes; /* of the python_items at the very end */
	/* TRACER_STACKS_WALK: PERF_CONTEXT_USER, then addresses. _COPY: registers, then memory. */
	__u64 data[];
};

/* What bpf/path.h has made of a file. */
enum path_form {
	PATH_NAMES = 1 << 3,   /* the names from a file up to the root, each followed by a slash */
	PATH_DELETED = 1 << 4, /* with PATH_NAMES */
	PATH_NONE = 1 << 5,    /* a struct pathless, then the file's one name */
};

struct pathless {
	__u64 inode, magic;
} __attribute__((packed));

struct path_walk {
	__u64 dentry, mount, root_dentry, root_mount;
	__u32 end; /* the offset at which the next name goes */
};

/* What precedes a record in a scratch slot. */
struct scratch_header {
	__u64 busy;
};

#define LANE_MAX_RECORD 384 /* without its stack */
#define LANE_STRIDE 32	    /* records are written in steps of this many bytes */
#define LANE_OVERHANG 448   /* and config.stack_room more */
#define WAKEUPS_PER_LANE 2

/*
 * Records follow, each behind a word with its size. One that begins near the end does not wrap,
 * but runs on into the overhang, and the next begins as if it had wrapped.
 */
struct lane_header {
	__u64 head, unused[7];	   /* bytes ever written */
	__u64 tail, unused_too[7]; /* and read */
};

#define lane_span(size) (8 + (((size) + 7) & ~7ULL))

_Static_assert(lane_span(LANE_MAX_RECORD) <= LANE_OVERHANG, "a record must not leave its lane");
