/* How to get from a frame to its caller's. format/resolve/unwind.h follows these rules. */
#pragma once

#include "format/base/util.h"

/* What a function has done with the frame pointer, at some address in it. */
enum frame_pointer_use {
	FP_OWN_FRAME, /* it leads to the caller */
	FP_UNTOUCHED, /* it still belongs to some function further up */
	FP_OTHER_USE,
};

/* A DWARF expression is an array of these that ends with atom 0. */
struct unwind_op {
	uint64_t atom, first, second;
};

/* What the call frame information says about one address, with all that is implied left out. */
struct unwind_rule {
	/* The CFA, the caller's stack pointer, is this expression or else register + offset. */
	const struct unwind_op *cfa_ops;
	int32_t cfa_offset;
	uint8_t cfa_register;
	uint8_t return_register;
	bool signal; /* the caller was interrupted, and made no call */
	uint8_t count;
	uint64_t unchanged; /* a bit for each register */
	/* The caller's value is what the expression yields, or else is stored at CFA + offset. */
	struct unwind_saved {
		const struct unwind_op *ops;
		int32_t offset;
		uint32_t number;
	} saved[];
};
