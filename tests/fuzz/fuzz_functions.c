/* An ELF file: its functions' names, their instructions, and their prototypes in DWARF. */
#include "format/payload/function.h"
#include "record/func/inlined.h"
#include "record/func/probes.h"
#include "record/func/recipe.h"
#include "record/func/rules.h"
#include "tests/fuzz/support.h"

static const struct warner silence;

/* Whatever the file says, the plan stays within a record, and a reader accepts the schema. */
static void plan(const struct function *function)
{
	AUTO(probes_deinit) struct probes probes = { 0 };
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct argument_rules rules = { 0 };
	struct recipe recipe = { 0 };
	struct prototype prototype;
	void *layout;

	probes_find(function, &probes);
	fuzz_require(probes.problem || probes.points.count > 1);
	fuzz_require(!argument_rules_apply(&rules, function, &silence, &arena, &prototype));
	recipe_make(&recipe, &prototype, true, &arena);
	fuzz_require(recipe.plan.record_bytes <= offsetof(struct func_call, data) + FUNC_MAX_BYTES);
	for (size_t i = 0; i < recipe.plan.load_count; i++)
		fuzz_require(recipe.plan.loads[i].at + recipe.plan.loads[i].size <=
			     recipe.argument_bytes);
	fuzz_require(!function_payload.parse(NULL, &recipe.schema, &layout));
	function_payload.release(layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF struct elf_file *elf = elf_file_from_bytes(bytes_of(data, size));
	const struct probe_file file = { .elf = elf, .path = "/nonexistent" };
	AUTO(code_file_deinit) struct code_file binary = { .file = &file };
	AUTO(inlinings_deinit) struct inlinings inlinings = { 0 };

	if (!elf || !elf->elf)
		return 0;
	code_file_read(&binary, &silence);
	vec_for_each(function, &binary.functions) {
		plan(function);
		inlinings_search_near(&inlinings, function);
	}
	return 0;
}
