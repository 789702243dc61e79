#include "record/func/machine.h"

#ifdef __x86_64__

#include <Zydis/Zydis.h>

/* Their DWARF numbers. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	R8 = 8,
	R9,
	R10,
	R11,
	R14 = 14
};

const struct convention convention = {
	.c = { 6, { RDI, RSI, RDX, RCX, R8, R9 } },
	.go = { 9, { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 } },
	.float_registers = 8,
	.result = RAX,
	.goroutine = R14,
	.pushed_bytes = 8,
	.stacks_large_structs = true,
	.result_address_is_argument = true,
	.fills_gaps = true,
};

/*
 * arch/x86/kernel/uprobes.c refuses traps, and the prefixes below. It reads only the opcode of a
 * VEX or EVEX instruction, and so may take one for a branch, and emulate that in its place.
 */
static bool can_probe(const ZydisDecodedInstruction *decoded)
{
	static const uint8_t refused[] = { 0xf0, 0x26, 0x2e, 0x36,
					   0x3e }; /* lock, es, cs, ss, ds */

	for (size_t i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(refused, decoded->raw.prefixes[i].value, sizeof(refused)))
			return false;
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_HLT;
}

static bool can_be_last(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return true;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_HLT;
	}
}

bool instruction_decode(struct bytes code, uint64_t address, struct instruction *instruction)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
		return false;

	const ZydisInstructionCategory category = decoded.meta.category;
	const bool branches =
		category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;

	*instruction =
		(struct instruction){ .size = decoded.length,
				      .can_probe = can_probe(&decoded),
				      .has_prefix = decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK,
				      .can_be_last = can_be_last(&decoded) };
	if (branches && decoded.raw.imm[0].is_relative) {
		instruction->flow = FLOW_BRANCH;
		instruction->target = address + decoded.length + decoded.raw.imm[0].value.s;
	} else if (category == ZYDIS_CATEGORY_RET) {
		instruction->flow = FLOW_RETURN;
		return decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR;
	}
	/* Port input and output in a program are data that was taken for code. */
	return category != ZYDIS_CATEGORY_IO && category != ZYDIS_CATEGORY_IOSTRINGOP;
}

#endif
