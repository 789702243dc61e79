/* A Go program; or a bare pclntab, which then stands for the trees of inlined calls too. */
#include "format/symbols/gotable.h"
#include "tests/fuzz/support.h"

#define FUNCTIONS_TRIED 64

static void look_up(const struct go_table *table)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct go_function function, found;

	go_function_by_name(table, bytes_of_string("main.main"), &found);
	for (uint32_t i = 0; i < table->count; i += 1 + table->count / FUNCTIONS_TRIED) {
		if (!go_function_by_index(table, i, &function))
			continue;

		const uint64_t address = function.start + function.size / 2;
		const struct source_trail *trail = go_trail_at(table, address, &arena);

		go_frame_size(table, &function, address);
		if (go_function_at(table, address, &found))
			fuzz_require(address - found.start < found.size);
		for (size_t step = 0; trail && step < trail->count; step++)
			fuzz_require(strlen(trail->steps[step].function));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF struct elf_file *file = elf_file_from_bytes(bytes_of(data, size));
	struct go_table bare = { .inlined = bytes_of(data, size) };
	const char *problem;
	struct go_table *table = file ? go_table_read(file, true, &problem) : NULL;

	if (table)
		look_up(table);
	go_table_destroy(table);
	if (go_table_parse(&bare, bare.inlined, 0x401000)) {
		go_table_inlined_fits(&bare);
		look_up(&bare);
	}
	return 0;
}
