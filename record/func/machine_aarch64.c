#include "record/func/machine.h"

#ifdef __aarch64__

const struct convention convention = {
	.c = { 8, { 0, 1, 2, 3, 4, 5, 6, 7 } },
	.go = { 16, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } },
	.float_registers = 8,
	.result = 0,
	.goroutine = 28,
};

#define RET 0xd65f03c0
#define RETAA 0xd65f0bff /* and RETAB, which differs in bit 10 */

/* The signed count of instructions in the @width bits from bit @low, in bytes. */
static int64_t distance(uint32_t word, unsigned low, unsigned width)
{
	return 4 * (int64_t)((int32_t)(word << (32 - low - width)) >> (32 - width));
}

/* arch/arm64/kernel/probes/decode-insn.c refuses these. */
static bool can_probe(uint32_t word)
{
	return (word & 0x3f800000) != 0x08000000 && /* exclusive loads and stores */
	       (word & 0xff000000) != 0xd4000000 && /* svc, brk */
	       (word & 0xfff00000) != 0xd5100000 && /* msr */
	       (word & 0xfe000800) != 0xd6000800;   /* branches that authenticate a pointer */
}

bool instruction_decode(struct bytes code, uint64_t address, struct instruction *instruction)
{
	uint32_t word;

	if (code.size < sizeof(word))
		return false;
	memcpy(&word, code.data, sizeof(word));
	*instruction = (struct instruction){ .size = sizeof(word),
					     .can_probe = can_probe(word),
					     .can_be_last = true,
					     .flow = FLOW_BRANCH };
	if ((word & 0xfc000000) == 0x14000000) { /* b */
		instruction->target = address + distance(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		instruction->target = address + distance(word, 5, 19); /* b.cond, cbz, cbnz */
	} else if ((word & 0x7e000000) == 0x36000000) {		       /* tbz, tbnz */
		instruction->target = address + distance(word, 5, 14);
	} else if ((word & 0x3b000000) == 0x18000000) { /* ldr from a literal pool */
		const unsigned scale = word >> 30;

		instruction->flow = FLOW_LITERAL;
		instruction->target = address + distance(word, 5, 19);
		instruction->literal_size = word & 1 << 26 ? 4 << scale : 4 << (scale == 1);
	} else {
		instruction->flow = word == RET || (word & ~0x400) == RETAA ? FLOW_RETURN : FLOW_ON;
	}
	return true;
}

#endif
