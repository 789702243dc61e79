/* What the function probes' programs and record/func/ agree on. */
#pragma once

#include "bpf/shared.h"

/* clang-format off */
#define FUNC_PARTS(MAP, PROGRAM, CONSTANT) \
	CONSTANT(struct func_rules, rules) \
	MAP(functions) MAP(actions) MAP(open_calls) \
	PROGRAM(func_hit) PROGRAM(func_exit) PROGRAM(func_exec) PROGRAM(func_end)
/* clang-format on */

#define FUNC_MAX_OPEN 16384 /* calls that have not returned, in all threads together */
#define FUNC_MAX_LOADS 32
#define FUNC_MAX_COPIES 16
#define FUNC_MAX_BYTES 2048 /* of a call's arguments and all that they point to */
#define FUNC_MAX_COPY 256   /* of one string or struct */
#define FUNC_NO_REGISTER 0xff

struct func_rules {
	__u64 least_duration;
	__u32 call_bytes; /* how much of a struct func_call any function uses */
	__u16 stack_kind; /* of a struct func_stack */
	__u8 failed_only;
	__u8 filtered;	    /* by @least_duration or @failed_only */
	__u8 link_register; /* FUNC_NO_REGISTER if a call pushes its return address */
	__u8 result_register, goroutine_register;
};

enum load_source {
	LOAD_REGISTER,
	LOAD_STACK, /* at @operand above the stack pointer */
	LOAD_CONSTANT,
};

/* Fetches an argument, or a part of one, to offset @at of a call's data. */
struct func_load {
	__u64 operand; /* for LOAD_REGISTER, a word of struct pt_regs */
	__u16 at;
	__u8 size;
	__u8 source;
};

enum copy_form {
	FORM_BYTES,
	FORM_STRING,  /* up to a NUL */
	FORM_COUNTED, /* its length follows the pointer, as in Go and Rust */
};

/* Follows the pointer at offset @from of a call's data, and puts at most @size bytes at @at. */
struct func_copy {
	__u16 from, at, size;
	__u8 form;
	__u8 depth; /* 1 for a pointer among the arguments; 2 for one in the last copy of depth 1 */
};

struct func_plan {
	__u16 kind;
	__u16 record_bytes;
	__u8 mark; /* of the tasks whose calls are recorded */
	__u8 is_go, entry_only;
	__u8 result_size, result_is_signed; /* the size is 0 if there is no result to read */
	__u8 load_count, copy_count;
	struct func_load loads[FUNC_MAX_LOADS];
	struct func_copy copies[FUNC_MAX_COPIES];
	struct func_copy
		result_copy; /* of a string that it returns; the size is 0 if there is none */
};

/* What an instruction is to a function. The roles of one instruction are played in this order. */
enum func_role {
	ROLE_ENTRY,
	ROLE_LOOP,	  /* a jump to the entry, which starts no call */
	ROLE_TAIL_CALL,	  /* a jump to another function */
	ROLE_RETURN,	  /* of its own */
	ROLE_TAIL_RETURN, /* of a function that it jumps to */
};

/* The cookie of a probe is the index of its first action, plus their number times 2^32. */
struct func_action {
	__u32 function; /* the index of its plan */
	__u32 role;
};

/* The stack of a call, sent ahead of it. */
struct func_stack {
	struct record_header header;
	__u64 id;
	__u64 return_address;
};

enum func_flag {
	FUNC_UNFINISHED = 1 << 0,
	FUNC_REPLACED = 1 << 1, /* by an exec, so that its addresses have lost their meaning */
	FUNC_LOOPING = 1 << 2,
	FUNC_TAIL_CALLED = 1 << 3,
};

enum copy_outcome {
	OUTCOME_SKIPPED,
	OUTCOME_WHOLE,
	OUTCOME_CUT,
	OUTCOME_UNREADABLE,
};

/* A call, while it is open and as a record. */
struct func_call {
	struct record_header header;
	__u64 id, return_address;
	__u64 entered, ip;
	__s64 ret;
	__u32 thread; /* the kernel's own number */
	__u32 failed_loads;
	__u16 flags, size;
	struct func_copied {
		__u16 outcome, size;
	} copied[FUNC_MAX_COPIES], result_copied;
	__u8 data[FUNC_MAX_BYTES + FUNC_MAX_COPY + 8] __attribute__((aligned(8)));
};
