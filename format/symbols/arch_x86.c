/* x86-64, and the i386 programs that it runs. */
#include <elf.h>

#include "format/symbols/arch.h"
#include "format/symbols/operand.h"

#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define ENDBR64 "\xf3\x0f\x1e\xfa"

#define RSP 7
#define RIP 16

/* [endbr64] [mov $INDEX,%r11d] [bnd] jmp *SLOT(%rip), padded to 8 or 16 bytes. */
static struct plt_stub decode_x86_64_stub(struct bytes code, uint64_t address)
{
	struct cursor in = cursor_over(code);

	code_skip(&in, ENDBR64);
	if (code_skip(&in, "\x41\xbb"))
		cursor_u32(&in);
	code_skip(&in, "\xf2");
	if (address % 8 || !code_skip(&in, "\xff\x25"))
		return (struct plt_stub){ 0 };

	int32_t distance = (int32_t)cursor_u32(&in);
	size_t end = cursor_offset(&in);
	bool pushes = code_skip(&in, "\x68"); /* the way to the lazy resolver follows */

	return (struct plt_stub){ end <= 8 && !pushes ? 8 : 16, address + end + distance };
}

static size_t end_of(struct bytes code, const char *bytes)
{
	const uint8_t *found =
		code.size ? memmem(code.data, code.size, bytes, strlen(bytes)) : NULL;

	return found ? found - code.data + strlen(bytes) : 0;
}

/* mov %esp,%ebp, which has two encodings. */
static size_t i386_frame_setup_end(struct bytes code)
{
	return end_of(code, "\x89\xe5") ?: end_of(code, "\x8b\xec");
}

static size_t x86_64_frame_setup_end(struct bytes code)
{
	/* Go has mov %rbp,N(%rsp); lea N(%rsp),%rbp, with an N of 0, 1 or 4 bytes. */
	static const struct {
		const char *mov, *lea;
		size_t width;
	} go[] = { { "\x48\x89\x2c\x24", "\x48\x8d\x2c\x24", 0 },
		   { "\x48\x89\x6c\x24", "\x48\x8d\x6c\x24", 1 },
		   { "\x48\x89\xac\x24", "\x48\x8d\xac\x24", 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(go); i++) {
		size_t mov = end_of(code, go[i].mov), lea = end_of(code, go[i].lea);

		if (mov && lea == mov + go[i].width + strlen(go[i].lea))
			return lea + go[i].width;
	}
	return end_of(code, "\x48\x89\xe5") ?: end_of(code, "\x48\x8b\xec");
}

/* Whether the next instruction is @narrow with one byte of @number, or @wide with four. */
static bool has_operand(struct cursor in, const char *narrow, const char *wide, uint32_t number)
{
	if (code_skip(&in, narrow))
		return (int8_t)cursor_u8(&in) == (int32_t)number;
	return code_skip(&in, wide) && cursor_u32(&in) == number;
}

static enum frame_pointer_use x86_64_go_frame_pointer(struct bytes prologue, struct bytes next,
						      uint32_t size)
{
	struct cursor in = cursor_over(next);

	/* mov (%rbp),%rbp undoes the frame record that a call of runtime.duffcopy was given. */
	if (!x86_64_frame_setup_end(prologue) ||
	    (next.size >= 4 && !memcmp(next.data, "\x48\x8b\x6d\x00", 4)))
		return FP_OTHER_USE;
	/* Before Go 1.21: mov %rbp,N(%rsp); lea N(%rsp),%rbp; and at the end add $SIZE,%rsp. */
	if (has_operand(in, "\x48\x89\x6c\x24", "\x48\x89\xac\x24", size - 8) ||
	    has_operand(in, "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24", size - 8) ||
	    has_operand(in, "\x48\x83\xc4", "\x48\x81\xc4", size) ||
	    has_operand(in, "\x48\x83\xec", "\x48\x81\xec", -size))
		return FP_UNTOUCHED;
	/* The first two with an N of 0, and mov %rsp,%rbp. */
	if (size == 8 && (code_skip(&in, "\x48\x89\x2c\x24") ||
			  code_skip(&in, "\x48\x8d\x2c\x24") || code_skip(&in, "\x48\x89\xe5")))
		return FP_UNTOUCHED;
	return FP_OWN_FRAME;
}

static bool x86_is_return(struct bytes code)
{
	return code.size && code.data[0] == 0xc3;
}

/* mov %eax,%edi or mov %rax,%rdi, and a direct call. */
static bool x86_64_passes_result(struct bytes code)
{
	struct cursor in = cursor_over(code);

	code_skip(&in, "\x48");
	return code_skip(&in, "\x89\xc7\xe8");
}

static bool decode_x86_call(struct bytes code, int64_t *distance)
{
	struct cursor in = cursor_over(code);
	bool call = code_skip(&in, "\xe8");

	*distance = (int32_t)cursor_u32(&in);
	return call && cursor_ok(&in);
}

static bool x86_is_no_op(struct bytes code)
{
	static const char *const starts[] = { "\x90", "\x0f\x1f", "\x66\x90", "\x66\x0f\x1f",
					      "\x66\x2e\x0f\x1f" };
	struct cursor in = cursor_over(code);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (code_skip(&in, starts[i]))
			return true;
	return false;
}

/* Python 3.12's trampolines call with one word of padding on the stack, and make no frame. */
static const struct unwind_rule python_trampoline = {
	.cfa_register = RSP,
	.cfa_offset = 16,
	.return_register = RIP,
	.unchanged = REGISTER_BIT(RIP) - 1,
	.count = 1,
	.saved = { { .number = RIP, .offset = -8 } },
};

/* The trampolines of later versions do make a frame, and have other sizes. */
static const struct unwind_rule *x86_64_jit_rule(const char *name, uint64_t size)
{
	return size == 11 && starts_with(name, "py::") ? &python_trampoline : NULL;
}

/* The operands of SDT probes, in AT&T syntax. */

static struct operand_register x86_register(struct cursor *in)
{
	static const char *const names[][5] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
		{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
		{ "rbp", "ebp", "bp", "bpl" },	    { "rsp", "esp", "sp", "spl" },
	};
	static const char *const suffixes[] = { "", "d", "w", "b" };
	struct bytes suffix;
	uint8_t number;

	operand_expect(in, "%");

	struct bytes word = operand_word(in);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (size_t form = 0; form < ARRAY_SIZE(names[i]) && names[i][form]; form++)
			if (operand_word_is(word, names[i][form]))
				return (struct operand_register){ i, MAX(8 >> form, 1),
								  form == 4 ? 8 : 0 };
	if (operand_numbered_register(word, 'r', 15, &number, &suffix) && number >= 8)
		for (size_t form = 0; form < ARRAY_SIZE(suffixes); form++)
			if (operand_word_is(suffix, suffixes[form]))
				return (struct operand_register){ number, 8 >> form, 0 };
	operand_reject(in);
	return (struct operand_register){ SDT_NO_REGISTER, 8, 0 };
}

static uint8_t x86_address_register(struct cursor *in, struct sdt_operand *operand)
{
	struct operand_register reg = x86_register(in);

	if (reg.size < 4)
		operand_reject(in);
	operand->address_32bit |= reg.size == 4;
	return reg.number;
}

/* What follows the bracket of "(BASE,INDEX,SCALE)". */
static void x86_address(struct cursor *in, struct sdt_operand *operand)
{
	if (operand_skip(in, "%rip")) {
		/* A bare number would count from an instruction that was never emitted. */
		if (!operand->symbol.size)
			operand_reject(in);
	} else if (operand_peek(in) != ',') {
		operand->base = x86_address_register(in, operand);
	}
	if (operand_skip(in, ",")) {
		operand->index = x86_address_register(in, operand);

		uint64_t scale = operand_skip(in, ",") ? operand_number(in) : 1;

		if (scale && scale <= 8 && powerof2(scale))
			operand->index_shift = __builtin_ctz(scale);
		else
			operand_reject(in);
	}
	operand_expect(in, ")");
}

static void x86_operand(struct cursor *in, struct sdt_operand *operand)
{
	operand->kind = SDT_VALUE;
	if (operand_skip(in, "$")) {
		operand_sum(in, operand);
		return;
	}
	operand->from_thread = operand_skip(in, "%fs:");
	if (!operand->from_thread && operand_peek(in) == '%') {
		struct operand_register reg = x86_register(in);

		operand->base = reg.number;
		operand->base_shift = reg.shift;
		/* On i386 the other half of a long long is in a register that is not named. */
		if (reg.size < operand->size && (operand->address_32bit || operand->is_float))
			operand_reject(in);
		else
			operand->size = MIN(operand->size, reg.size);
		return;
	}
	operand->kind = SDT_MEMORY;
	if (operand_peek(in) != '(')
		operand_sum(in, operand);
	if (operand_skip(in, "("))
		x86_address(in, operand);
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machine = EM_X86_64,
	.compat_machine = EM_386,
	.word_size = 8,
	.register_count = 17,
	/* ax, dx, cx, bx, si, di, bp, sp, r8 to r15, ip */
	.perf_bit = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.pc = RIP,
	.sp = RSP,
	.fp = 6,
	.link = RIP,
	.preserved = REGISTER_BIT(3) | REGISTER_BIT(6) | (REGISTER_BIT(16) - REGISTER_BIT(12)),
	.address_bits = UINT64_MAX,
	.record_on_top = true,
	.decode_stub = decode_x86_64_stub,
	.frame_setup_end = x86_64_frame_setup_end,
	.landing_pad = ENDBR64,
	.is_return = x86_is_return,
	.decode_call = decode_x86_call,
	.call_size = 5,
	.passes_result = x86_64_passes_result,
	.jit_rule = x86_64_jit_rule,
	.go_frame_pointer = x86_64_go_frame_pointer,
	.is_no_op = x86_is_no_op,
	.parse_operand = x86_operand,
	.tls_below_pointer = true,
};

const struct arch arch_i386 = {
	.name = "i686",
	.machine = EM_386,
	.compat_machine = EM_386,
	.word_size = 4,
	.register_count = 9,
	/* ax, cx, dx, bx, sp, bp, si, di, ip */
	.perf_bit = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.link = 8,
	.preserved = REGISTER_BIT(3) | REGISTER_BIT(5) | REGISTER_BIT(6) | REGISTER_BIT(7),
	.address_bits = UINT32_MAX,
	.record_on_top = true,
	.frame_setup_end = i386_frame_setup_end,
	.landing_pad = ENDBR32,
	.is_return = x86_is_return,
	.decode_call = decode_x86_call,
	.call_size = 5,
	.is_no_op = x86_is_no_op,
	.parse_operand = x86_operand,
};
