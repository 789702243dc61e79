/*
 * All that unwinding, naming and SDT probes need to know about a processor. Each has one file,
 * arch_NAME.c, and any host can use any of them.
 */
#pragma once

#include "format/base/cursor.h"
#include "format/symbols/rule.h"
#include "format/symbols/sdtargs.h"

#define ARCH_MAX_REGISTERS 33
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* A stub of the PLT: it jumps to the address that is stored at @slot. */
struct plt_stub {
	size_t size; /* 0 if the code is no stub */
	uint64_t slot;
};

/* Registers go by their DWARF numbers. */
struct arch {
	const char *name;	 /* as uname() gives it */
	uint16_t machine;	 /* EM_* */
	uint16_t compat_machine; /* of the 32-bit programs that it can run; 0 if not known */

	uint8_t word_size;
	uint8_t register_count;
	uint8_t perf_bit[ARCH_MAX_REGISTERS]; /* each register's bit in sample_regs_user */
	uint8_t pc, sp, fp;
	/* Where a call leaves the return address; @pc if it pushes it on the stack. */
	uint8_t link;
	/* Whether the saved frame pointer and return address are always the top of a frame. */
	bool record_on_top;
	uint8_t call_size;     /* of a direct call */
	uint64_t preserved;    /* the registers that a function gives back unchanged */
	uint64_t address_bits; /* those of a return address that never hold a signature */

	/* Decodes the start of @code, which lies at @address. May be NULL. */
	struct plt_stub (*decode_stub)(struct bytes code, uint64_t address);

	/* For code without unwind information. */

	/* How far into a function that starts with @code the frame pointer is set, or 0. */
	size_t (*frame_setup_end)(struct bytes code);
	bool (*is_return)(struct bytes code);
	/* Whether @code hands the result of a call straight to another function. May be NULL. */
	bool (*passes_result)(struct bytes code);
	const char *landing_pad; /* the instruction that may mark the start of a function */
	/* If the @call_size bytes of @code are a direct call: from their end to its target. */
	bool (*decode_call)(struct bytes code, int64_t *distance);
	/*
	 * Whether, at @offset in @function, the stack pointer and the link register are certain to
	 * be as the call left them. May be NULL.
	 */
	bool (*is_frameless)(struct bytes function, size_t offset);
	/* The rule for @code if it starts a signal trampoline, or else NULL. May be NULL. */
	const struct unwind_rule *(*signal_rule)(struct bytes code);
	/* The rule for JIT code that is known to keep no frame pointer, or NULL. May be NULL. */
	const struct unwind_rule *(*jit_rule)(const char *name, uint64_t size);
	/*
	 * For a Go function that starts with @prologue, has a frame of @size bytes and is about to
	 * run @next, which is empty at a call. NULL if Go keeps no frame pointers here.
	 */
	enum frame_pointer_use (*go_frame_pointer)(struct bytes prologue, struct bytes next,
						   uint32_t size);

	/* For SDT probes. */

	bool (*is_no_op)(struct bytes code);
	/* Parses an operand in the assembler's syntax, or fails @in. */
	void (*parse_operand)(struct cursor *in, struct sdt_operand *operand);
	/* Whether an executable's thread-local variables end at the thread pointer. */
	bool tls_below_pointer;
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;

/* Each returns NULL for a processor that kt does not know. */
const struct arch *arch_native(void);
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_machine(uint16_t machine);

/* The value for sample_regs_user. */
uint64_t arch_register_mask(const struct arch *arch);

/* For decoders: steps over @bytes, which holds no zero, if that is next. */
bool code_skip(struct cursor *in, const char *bytes);
