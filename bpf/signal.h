/* What the signal programs and record/signal/ agree on. */
#pragma once

#include "bpf/shared.h"

/* clang-format off */
#define SIGNAL_PARTS(MAP, PROGRAM, CONSTANT) \
	PROGRAM(signal_sent) PROGRAM(signal_taken) PROGRAM(signal_exit)
/* clang-format on */

enum {
	SIGNAL_DELIVERED,
	SIGNAL_EXIT_STATUS,
	SIGNAL_KINDS
};

/* The start of a 64-bit siginfo_t, which is ABI, and all that the kernel keeps of one. */
struct signal_info {
	__s32 signo, error, code, padding;
	union {
		struct {
			__s32 pid;
			__u32 uid;
		};
		__u8 members[32];
	};
};

struct signal_sender {
	__s32 pid, tid; /* 0 if no task is known to have sent it */
	char comm[16];
};

struct signal_record {
	struct record_header header;
	union {
		struct {
			struct signal_info info;
			struct signal_sender sender;
			__u32 ignored;
		};
		__s32 status;
	};
};
