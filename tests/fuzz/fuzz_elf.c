/* An ELF file: its build-id, symbols, MiniDebugInfo and PLT, and the demangling of its names. */
#include "format/symbols/cfilimits.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/plt.h"
#include "tests/fuzz/support.h"

static void look_up_all(struct symtab *table)
{
	AUTO_BUF struct buf name = { 0 };
	AUTO_BUF struct buf parameters = { 0 };

	vec_for_each(entry, &table->entries) {
		const struct symtab_entry *found = symtab_find(table, entry->start);

		fuzz_require(!found || entry->start - found->start < found->size);
		name.size = parameters.size = 0;
		demangle_function(&name, &parameters, entry->name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF struct elf_file *file = elf_file_from_bytes(bytes_of(data, size));
	AUTO(symtab_deinit) struct symtab symbols = { 0 };
	AUTO(symtab_deinit) struct symtab stubs = { 0 };
	struct extents functions = { 0 };

	if (!file)
		return 0;
	elf_symbols_read(file, &symbols);
	cfi_limits_check_eh_frame(file, &functions);
	symtab_bound(&symbols, &functions);
	vec_deinit(&functions);
	symtab_finish(&symbols);
	symtab_tell_apart(&symbols);
	plt_read(file, &symbols, &stubs);
	symtab_finish(&stubs);
	look_up_all(&symbols);
	look_up_all(&stubs);
	return 0;
}
