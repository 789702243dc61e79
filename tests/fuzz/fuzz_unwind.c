/* An ELF file's unwind rules, each followed over a stack that is made of the file's own bytes. */
#include "format/resolve/cfi.h"
#include "tests/fuzz/support.h"

#define ADDRESSES_TRIED 1024
#define STACK_START 0x7ffc0000

static void follow(const struct unwind_rule *rule, const struct arch *arch, struct bytes memory)
{
	uint64_t registers[ARCH_MAX_REGISTERS];
	struct unwinder unwinder;

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		registers[i] = STACK_START + 8 * i;

	struct raw_stack stack = {
		.regs = bytes_of(registers, 8 * __builtin_popcountll(arch_register_mask(arch))),
		.regs_mask = arch_register_mask(arch),
		.has_memory = true,
		.memory = memory,
	};

	fuzz_require(unwinder_init(&unwinder, arch, &stack, 0));
	unwind_rule_frame_pointer(rule, arch);
	for (int depth = 0; depth < 3 && !unwind_rule_is_outermost(rule); depth++)
		if (unwinder_follow_rule(&unwinder, rule) != CUT_NONE)
			break;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF struct elf_file *file = elf_file_from_bytes(bytes_of(data, size));
	struct extents functions = { 0 };
	struct cfi *cfi = file ? cfi_create(file, NULL, &functions) : NULL;

	if (cfi && file->segments.count) {
		const struct elf_segment *code = file->segments.items;
		const struct unwind_rule *last = NULL;

		for (uint64_t at = 0; at < MIN(code->size, 3 * ADDRESSES_TRIED); at += 3) {
			const struct unwind_rule *rule = cfi_find(cfi, code->address + at);

			if (rule && rule != last)
				follow(rule, arch_by_machine(file->machine), bytes_of(data, size));
			last = rule;
		}
	}
	cfi_destroy(cfi);
	vec_deinit(&functions);
	return 0;
}
