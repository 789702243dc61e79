/* What the SDT program and record/sdt/ agree on. */
#pragma once

#include "bpf/shared.h"

#define PROBE_MAX_ARGS 12
#define PROBE_STRING_BYTES 1024 /* the longest string that is kept whole, with its NUL */
#define PROBE_NO_REGISTER 0xff

enum fetch_kind {
	FETCH_NOTHING,
	FETCH_VALUE,  /* the sum itself */
	FETCH_MEMORY, /* @size bytes at the sum */
};

/* How to get one argument, from the sum of @offset, @base and @index. */
struct fetch {
	__s64 offset;
	__u8 kind;
	__u8 size;
	__u8 base, index;  /* words of struct pt_regs, or PROBE_NO_REGISTER */
	__u8 base_shift;   /* right, for %ah */
	__u8 index_shift;  /* left */
	__u8 index_unused; /* the upper bits of the index that do not count */
	__u8 index_signed;
	__u8 narrow;	  /* the sum is an address of 32 bits */
	__u8 thread_base; /* the thread pointer is added to it */
	__u8 string;	  /* the value points to one */
	__u8 narrow_pointer;
};

/* The attachment's cookie is the index of its site's plan. */
struct probe_plan {
	__u16 kind;
	__u16 count;
	struct fetch args[PROBE_MAX_ARGS];
};

/* A value for each argument follows; then each string that could be read, with its NUL. */
struct probe_record {
	struct record_header header;
	__u64 ip;
	__u16 unreadable; /* a bit for each argument */
	__u16 no_string;  /* the pointer was read, but nothing at it */
	__u16 truncated;
	__u16 unused;
	__u64 values[];
};

#define PROBE_RECORD_BYTES \
	(sizeof(struct probe_record) + PROBE_MAX_ARGS * (sizeof(__u64) + PROBE_STRING_BYTES + 8))
