/* Zydis decodes x86, since Capstone 4 lacks much of AVX-512, which glibc's hottest code uses. */
#include "report/annotate/decode.h"

#include <Zydis/Zydis.h>

struct x86_decoder {
	struct decoder decoder;
	ZydisDecoder zydis;
	ZydisFormatter formatter;
};

/* Pads the first word, which is the mnemonic unless there is a prefix such as "lock". */
static void put_aligned(struct buf *text, const char *line)
{
	const char *space = strchr(line, ' ');

	if (space)
		buf_printf(text, "%-*.*s%s", MNEMONIC_WIDTH, (int)(space - line), line, space);
	else
		buf_puts(text, line);
}

static struct decoded decode(struct decoder *decoder, struct bytes code, uint64_t address,
			     struct buf *text)
{
	const struct x86_decoder *x86 = container_of(decoder, struct x86_decoder, decoder);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZyanU64 target;
	char line[256];

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&x86->zydis, code.data, code.size, &instruction,
					       operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&x86->formatter, &instruction, operands,
							instruction.operand_count_visible, line,
							sizeof(line), address, NULL))) {
		buf_printf(text, "%-*s 0x%02x", MNEMONIC_WIDTH, ".byte", *code.data);
		return (struct decoded){ .size = 1 };
	}
	if (instruction.raw.imm[0].is_relative &&
	    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, operands, address, &target))) {
		buf_printf(text, "%-*s ", MNEMONIC_WIDTH,
			   ZydisMnemonicGetString(instruction.mnemonic));
		return (struct decoded){ instruction.length, true, target };
	}
	put_aligned(text, line);
	return (struct decoded){ .size = instruction.length };
}

static void destroy(struct decoder *decoder)
{
	free(container_of(decoder, struct x86_decoder, decoder));
}

struct decoder *decoder_x86(bool is_64_bit)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true },
		{ ZYDIS_FORMATTER_PROP_FORCE_SIZE, true },
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	struct x86_decoder *x86 = mem_new(struct x86_decoder);

	x86->decoder = (struct decoder){ decode, destroy };
	if (is_64_bit)
		ZydisDecoderInit(&x86->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&x86->zydis, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	ZydisFormatterInit(&x86->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		ZydisFormatterSetProperty(&x86->formatter, settings[i].property, settings[i].value);
	return &x86->decoder;
}
