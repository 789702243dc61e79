/* The stack at the end of a BPF record. */
#pragma once

#include "bpf/shared.h"
#include "format/resolve/raw.h"

struct stack_decoder {
	enum tracer_stacks method;
	uint32_t chain_limit;
	uint64_t regs[REGS_WORDS]; /* what the last result points to */
};

void stack_decoder_init(struct stack_decoder *decoder, enum tracer_stacks method);

/* @size bytes of data follow @record. */
void stack_decode(struct stack_decoder *decoder, const struct record_stack *record, size_t size,
		  struct raw_stack *stack);
