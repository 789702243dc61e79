/* aarch64. */
#include <elf.h>

#include "format/symbols/arch.h"
#include "format/symbols/operand.h"

#define BTI_C "\x5f\x24\x03\xd5"
#define NOP 0xd503201f
#define RET 0xd65f03c0
#define RETAA 0xd65f0bff
#define RETAB 0xd65f0fff
#define AUTIASP 0xd50323bf
#define AUTIBSP 0xd50323ff
#define MOV_X8_SIGRETURN 0xd2801168
#define SVC 0xd4000001

#define SP 31
#define PC 32

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	const uint64_t sign = UINT64_C(1) << (bits - 1);

	return (int64_t)((value ^ sign) - sign);
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, ...; [autia1716] br x17 */
static struct plt_stub decode_aarch64_stub(struct bytes code, uint64_t address)
{
	const uint32_t br_x17 = 0xd61f0220;
	struct cursor in = cursor_over(code);

	code_skip(&in, BTI_C);

	uint64_t page = (address + cursor_offset(&in)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&in), ldr = cursor_u32(&in);

	cursor_u32(&in);
	code_skip(&in, "\x9f\x21\x03\xd5");
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211 ||
	    cursor_u32(&in) != br_x17)
		return (struct plt_stub){ 0 };

	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	return (struct plt_stub){ cursor_offset(&in),
				  page + (pages << 12) + (ldr >> 10 & 0xfff) * 8 };
}

/* add x29, sp, #N */
static size_t aarch64_frame_setup_end(struct bytes code)
{
	for (struct cursor in = cursor_over(code); cursor_left(&in);)
		if ((cursor_u32(&in) & 0xffc003ff) == 0x910003fd)
			return cursor_offset(&in);
	return 0;
}

/* A signed return address is authenticated just before the return, when the frame is gone. */
static bool aarch64_is_return(struct bytes code)
{
	struct cursor in = cursor_over(code);
	const uint32_t word = cursor_u32(&in);

	return word == RET || word == RETAA || word == RETAB || word == AUTIASP || word == AUTIBSP;
}

static bool moves_stack_pointer(uint32_t word)
{
	const bool to_sp = (word & 31) == SP, from_sp = (word >> 5 & 31) == SP;
	const bool add_constant = (word & 0x3f800000) == 0x11000000;
	const bool add_register = (word & 0x3fe00000) == 0x0b200000;
	const bool and_constant = (word & 0x7f800000) == 0x12000000;
	const bool addvl = (word & 0xffa0f000) == 0x04205000;
	/* Loads and stores that write the address back to their base register. */
	const bool indexed_pair = (word & 0x3a800000) == 0x28800000;
	const bool indexed_single = (word & 0x3b200400) == 0x38000400;
	const bool indexed_vectors = (word & 0xbe800000) == 0x0c800000;

	return (to_sp && (add_constant || add_register || and_constant || addvl)) ||
	       (from_sp && (indexed_pair || indexed_single || indexed_vectors));
}

/* bl, blr */
static bool is_call(uint32_t word)
{
	return word >> 26 == 0x25 || (word & 0xfeff0000) == 0xd63f0000;
}

/* b, br, ret */
static bool is_jump(uint32_t word)
{
	return word >> 26 == 0x05 || word >> 25 == 0x6b;
}

/*
 * A function is frameless throughout if it neither moves the stack pointer nor calls. Any other
 * is so as far as control falls through from its start without doing either.
 */
static bool aarch64_is_frameless(struct bytes function, size_t offset)
{
	bool falls_through = true;

	for (struct cursor in = cursor_over(function); cursor_left(&in);) {
		if (falls_through && cursor_offset(&in) == offset)
			return true;

		const uint32_t word = cursor_u32(&in);

		if (moves_stack_pointer(word) || is_call(word))
			return false;
		falls_through &= !is_jump(word);
	}
	return true;
}

/* A signal handler returns with the stack pointer at the kernel's struct rt_sigframe. */
#define SIGFRAME_REGISTERS 312 /* the offset of uc.uc_mcontext.regs: x0 to x30, sp, pc */
#define SAVED(n)                                                      \
	{                                                             \
		.number = (n), .offset = SIGFRAME_REGISTERS + 8 * (n) \
	}

static const struct unwind_rule signal_frame = {
	.cfa_register = SP,
	.return_register = PC,
	.signal = true,
	.count = 14,
	.saved = { SAVED(19), SAVED(20), SAVED(21), SAVED(22), SAVED(23), SAVED(24), SAVED(25),
		   SAVED(26), SAVED(27), SAVED(28), SAVED(29), SAVED(30), SAVED(SP), SAVED(PC) },
};

static const struct unwind_rule *aarch64_signal_rule(struct bytes code)
{
	struct cursor in = cursor_over(code);

	return cursor_u32(&in) == MOV_X8_SIGRETURN && cursor_u32(&in) == SVC ? &signal_frame : NULL;
}

/* bl */
static bool decode_aarch64_call(struct bytes code, int64_t *distance)
{
	struct cursor in = cursor_over(code);
	uint32_t word = cursor_u32(&in);

	*distance = sign_extend(word & 0x3ffffff, 26) * 4 - 4;
	return word >> 26 == 0x25;
}

static bool aarch64_is_no_op(struct bytes code)
{
	struct cursor in = cursor_over(code);

	return cursor_u32(&in) == NOP;
}

/* The operands of SDT probes. */

static struct operand_register arm_register(struct cursor *in)
{
	struct bytes word = operand_word(in), suffix;
	uint8_t number;

	if (operand_word_is(word, "sp"))
		return (struct operand_register){ SP, 8, 0 };
	if (operand_word_is(word, "xzr") || operand_word_is(word, "wzr"))
		return (struct operand_register){ SDT_NO_REGISTER, 8, 0 };
	if (operand_numbered_register(word, 'x', 30, &number, &suffix) && !suffix.size)
		return (struct operand_register){ number, 8, 0 };
	if (operand_numbered_register(word, 'w', 30, &number, &suffix) && !suffix.size)
		return (struct operand_register){ number, 4, 0 };
	operand_reject(in);
	return (struct operand_register){ SDT_NO_REGISTER, 8, 0 };
}

/* "x1", "x1, lsl 3", "w1, sxtw #2" */
static void arm_index(struct cursor *in, struct sdt_operand *operand)
{
	struct operand_register reg = arm_register(in);

	operand->index = reg.number;
	operand->index_32bit = reg.size == 4;
	if (!operand_skip(in, ","))
		return;
	operand->index_signed = operand_skip(in, "sxtw");
	if (operand->index_signed || operand_skip(in, "uxtw"))
		operand->index_32bit = true;
	else if (!operand_skip(in, "sxtx"))
		operand_expect(in, "lsl");
	operand_skip(in, "#");

	uint64_t shift = operand_peek(in) == ']' ? 0 : operand_number(in);

	if (shift > 4)
		operand_reject(in);
	operand->index_shift = shift;
}

static void arm_operand(struct cursor *in, struct sdt_operand *operand)
{
	if (!operand_skip(in, "[")) {
		operand->kind = SDT_VALUE;
		if (!operand_skip(in, "#") && operand_starts_word(operand_peek(in)))
			operand->base = arm_register(in).number;
		else
			operand_sum(in, operand);
		return;
	}
	operand->kind = SDT_MEMORY;
	operand->base = arm_register(in).number;
	if (operand_skip(in, ",")) {
		operand_skip(in, "#");
		if (operand_skip(in, ":lo12:")) {
			operand->symbol_use = SDT_SYMBOL_LOW_BITS;
			operand_sum(in, operand);
		} else if (operand_starts_word(operand_peek(in))) {
			arm_index(in, operand);
		} else {
			operand_sum(in, operand);
		}
	}
	operand_expect(in, "]");
}

static enum frame_pointer_use aarch64_go_frame_pointer(UNUSED struct bytes prologue,
						       struct bytes next, UNUSED uint32_t size)
{
	struct cursor in = cursor_over(next);
	const uint32_t word = cursor_u32(&in);
	/* stur x29, [sp, #-8]; sub x29, sp, #8 */
	const bool entering = word == 0xf81f83fd || word == 0xd10023fd;
	/* add sp, sp, #N; or ldr x30, [sp], #N */
	const bool leaving = (word & 0xff8003ff) == 0x910003ff || (word & 0xffe00fff) == 0xf84007fe;

	return entering || leaving ? FP_UNTOUCHED : FP_OWN_FRAME;
}

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.machine = EM_AARCH64,
	.word_size = 8,
	.register_count = 33,
	/* x0 to x30, sp, pc */
	.perf_bit = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
		      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.pc = PC,
	.sp = SP,
	.fp = 29,
	.link = 30,
	.preserved = REGISTER_BIT(30) - REGISTER_BIT(19),
	.address_bits = UINT64_MAX >> 28, /* a kernel has 36 to 52 */
	.decode_stub = decode_aarch64_stub,
	.frame_setup_end = aarch64_frame_setup_end,
	.landing_pad = BTI_C,
	.is_return = aarch64_is_return,
	.decode_call = decode_aarch64_call,
	.call_size = 4,
	.is_frameless = aarch64_is_frameless,
	.signal_rule = aarch64_signal_rule,
	.go_frame_pointer = aarch64_go_frame_pointer,
	.is_no_op = aarch64_is_no_op,
	.parse_operand = arm_operand,
};
