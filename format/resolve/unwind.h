/* One step from a frame to its caller's: arithmetic on registers and a copy of the stack. */
#pragma once

#include "format/base/vec.h"
#include "format/resolve/raw.h"
#include "format/symbols/arch.h"

/* The address of the outermost frame is marked by leaving the return address undefined. */
bool unwind_rule_is_outermost(const struct unwind_rule *rule);

enum frame_pointer_use unwind_rule_frame_pointer(const struct unwind_rule *rule,
						 const struct arch *arch);

/*
 * The words of a captured stack that unwinding has depended on. A register that was only carried
 * from frame to frame is not among them. Each is a byte offset in the stack's memory, or with
 * INPUT_IN_REGS in its registers.
 */
struct unwind_inputs {
	uint32_t *items;
	size_t count, capacity;
};

#define INPUT_IN_REGS (UINT32_C(1) << 31)

/* The registers in one frame. */
struct unwinder {
	const struct arch *arch;
	uint64_t registers[ARCH_MAX_REGISTERS];
	uint64_t known;	  /* a bit for each */
	bool interrupted; /* the pc is that of an instruction, not a return address */
	uint64_t floor;	  /* callers lie above this */
	uint64_t base;	  /* the address of @memory */
	struct bytes memory;
	uint64_t address_bits; /* of a return address; the others may sign it */

	struct unwind_inputs *inputs; /* NULL unless they are being listed */
	/* For each register, the word that becomes an input if its value is used. */
	uint32_t sources[ARCH_MAX_REGISTERS];
};

/*
 * False unless @stack has the pc and the stack pointer of a known processor. @arch may be NULL.
 * @last_code is the highest address at which the process is known to have code, or 0.
 */
bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
		   const struct raw_stack *stack, uint64_t last_code);

/* Has @inputs list what the steps depend on. Call it before the first. */
void unwinder_list_inputs(struct unwinder *unwinder, struct unwind_inputs *inputs);

/* The byte offset of a register in @stack->regs, if that has it. */
static inline size_t raw_register_offset(const struct raw_stack *stack, const struct arch *arch,
					 unsigned number)
{
	return 8 *
	       __builtin_popcountll(stack->regs_mask & (REGISTER_BIT(arch->perf_bit[number]) - 1));
}

static inline uint64_t unwinder_pc(const struct unwinder *unwinder)
{
	return unwinder->registers[unwinder->arch->pc];
}

/* Whether the frame pointer is known to be @value. */
bool unwinder_fp_is(const struct unwinder *unwinder, uint64_t value);

/* If the frame pointer has just been pushed, sets it as the next instruction would. */
void unwinder_finish_prologue(struct unwinder *unwinder);

/* Each moves to the caller's frame, or says why it cannot and leaves @unwinder of no use. */
enum stack_cut unwinder_follow_rule(struct unwinder *unwinder, const struct unwind_rule *rule);
enum stack_cut unwinder_follow_frame_pointer(struct unwinder *unwinder);
/* For a function that has put nothing on the stack. */
enum stack_cut unwinder_follow_call(struct unwinder *unwinder);
