/* What the SDT program and record/sdt/ agree on. */
#pragma once

#include "bpf/shared.h"

#define SDT_PARTS(MAP, PROGRAM, CONSTANT) MAP(plans) PROGRAM(sdt_hit)

#define PLAN_MAX_ARGS 12
#define PLAN_NO_REGISTER 0xff
#define HIT_STRING_MAX 4095 /* the longest string that is kept whole */

enum fetch_flag {
	FETCH_READABLE = 1 << 0,
	FETCH_MEMORY = 1 << 1, /* the value lies at the sum; otherwise it is the sum */
	FETCH_STRING = 1 << 2, /* the value points to one */
	FETCH_FROM_SITE = 1 << 3,
	FETCH_FROM_THREAD = 1 << 4,
	FETCH_ADDRESS_32BIT = 1 << 5,
	FETCH_INDEX_32BIT = 1 << 6,
	FETCH_INDEX_SIGNED = 1 << 7,
};

/* How to get one argument, from the sum of @offset, @base and @index. */
struct fetch {
	__s64 offset;
	__u8 flags;
	__u8 size;
	__u8 base, index; /* words of struct pt_regs */
	__u8 base_shift;  /* to the right */
	__u8 index_shift; /* to the left */
};

/* One for each site. The cookie of the site's attachment is its index. */
struct site_plan {
	__u16 kind;
	__u8 count;
	__u8 mark; /* of the tasks whose hits are recorded */
	struct fetch args[PLAN_MAX_ARGS];
};

/* A value for each argument; then each string that could be read, with a NUL. */
struct hit {
	struct record_header header;
	__u64 ip;
	__u16 size;
	/* A bit for each argument. */
	__u16 unreadable;
	__u16 has_string, string_cut;
	__u64 values[];
};

/* One byte more than is kept tells a string that was cut from one that just fits. */
struct hit_string {
	char text[HIT_STRING_MAX + 2];
};
