#include "report/annotate/decode.h"

#include <capstone.h>

#define INSTRUCTION_SIZE 4

struct aarch64_decoder {
	struct decoder decoder;
	csh capstone;
	cs_insn *instruction;
};

static bool is_direct_branch(const cs_insn *instruction)
{
	switch (instruction->id) {
	case ARM64_INS_B:
	case ARM64_INS_BL:
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return true;
	default:
		return false;
	}
}

/* Also an instruction that is newer than Capstone: its version 4 lacks LSE atomics and SVE. */
static struct decoded put_data(struct bytes code, struct buf *text)
{
	const uint8_t *at = code.data;

	if (code.size < INSTRUCTION_SIZE) {
		buf_printf(text, "%-*s 0x%02x", MNEMONIC_WIDTH, ".byte", *at);
		return (struct decoded){ .size = 1 };
	}
	buf_printf(text, "%-*s 0x%02x%02x%02x%02x", MNEMONIC_WIDTH, ".inst", at[3], at[2], at[1],
		   at[0]);
	return (struct decoded){ .size = INSTRUCTION_SIZE };
}

static struct decoded decode(struct decoder *decoder, struct bytes code, uint64_t address,
			     struct buf *text)
{
	const struct aarch64_decoder *arm = container_of(decoder, struct aarch64_decoder, decoder);
	const cs_insn *instruction = arm->instruction;
	struct bytes rest = code;

	if (!cs_disasm_iter(arm->capstone, &rest.data, &rest.size, &address, arm->instruction))
		return put_data(code, text);

	const char *operands = instruction->op_str;
	const char *target = is_direct_branch(instruction) ? strrchr(operands, '#') : NULL;

	if (!*operands) {
		buf_puts(text, instruction->mnemonic);
		return (struct decoded){ .size = INSTRUCTION_SIZE };
	}
	buf_printf(text, "%-*s ", MNEMONIC_WIDTH, instruction->mnemonic);
	buf_put(text, operands, target ? (size_t)(target - operands) : strlen(operands));
	return (struct decoded){ INSTRUCTION_SIZE, target,
				 target ? strtoull(target + 1, NULL, 0) : 0 };
}

static void destroy(struct decoder *decoder)
{
	struct aarch64_decoder *arm = container_of(decoder, struct aarch64_decoder, decoder);

	cs_free(arm->instruction, 1);
	cs_close(&arm->capstone);
	free(arm);
}

struct decoder *decoder_aarch64(void)
{
	csh capstone;

	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone))
		return NULL;

	struct aarch64_decoder *arm = mem_new(struct aarch64_decoder);

	*arm = (struct aarch64_decoder){ { decode, destroy }, capstone, cs_malloc(capstone) };
	return &arm->decoder;
}
