/* What the io_uring programs and record/uring/ agree on. */
#pragma once

#include "bpf/shared.h"

/* clang-format off */
#define URING_PARTS(MAP, PROGRAM, CONSTANT) \
	CONSTANT(struct uring_rules, rules) \
	PROGRAM(uring_submit) PROGRAM(uring_refuse) \
	PROGRAM(uring_complete) PROGRAM(uring_overflow) PROGRAM(uring_sweep)
/* clang-format on */

#define URING_OPCODES 256
#define URING_KINDS (1 + URING_OPCODES) /* 0 is for losses only; then one for each opcode */
#define URING_MAX_IN_FLIGHT 65536
#define URING_NAME_BYTES 512
#define URING_TEXT_BYTES 1536 /* of both names and the descriptor's path */

/* Which members of an opcode's submission are worth following. */
enum uring_use {
	USES_FD = 1 << 0,
	USES_NAME_AT_ADDR = 1 << 1,
	USES_NAME_AT_OFF = 1 << 2,
};

struct uring_rules {
	__u64 least_duration;
	__u8 failed_only;
	__u8 can_cast;	 /* the kernel has bpf_rdonly_cast() */
	__u8 passes_cqe; /* io_uring_complete has a pointer to the completion, not its members */
	__u8 uses[URING_OPCODES];
};

/* struct io_uring_sqe, which is ABI, with one name for each of its unions. */
struct uring_submission {
	__u8 opcode, flags;
	__u16 ioprio;
	__s32 fd;
	__u64 off, addr;
	__u32 len, op_flags;
	__u64 user_data;
	__u16 buf_index, personality;
	__s32 fd_in;
	__u64 addr3, unused;
};

enum uring_flag {
	URING_HAS_ARGUMENTS = 1 << 0, /* otherwise only the opcode and user_data are known */
	URING_COMPLETED = 1 << 1,
	URING_MULTISHOT = 1 << 2,
	URING_NAME_IS_CUT = 1 << 3,
};

/* The header has the task that submitted it, and the time of its end. */
struct uring_record {
	struct record_header header;
	__u64 since; /* its submission, or a multishot operation's previous completion */
	__u64 ring;  /* the address of the kernel's io_ring_ctx */
	struct uring_submission submission;
	__s32 result;
	__u32 completion_flags;
	__u16 flags;
	__u16 path_form;
	__u16 name_size[2], path_size; /* they follow, in this order */
	__u16 unused[3];
};

struct uring_operation {
	struct uring_record record;
	__u8 text[URING_TEXT_BYTES + 264]; /* the last name of a path may start at its limit */
};

/* A scratch slot, in which an operation is put together. */
#define URING_WORK_BYTES (sizeof(struct uring_operation) + 8 + sizeof(struct path_walk))
