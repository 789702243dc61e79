/* A JIT compiler's jitdump, which arrives in two batches; and the same bytes as late names. */
#include "format/container/latenames.h"
#include "format/symbols/jitdump.h"
#include "tests/fuzz/support.h"

static void read_as_dump(const uint8_t *data, size_t size)
{
	AUTO(jitmap_deinit) struct jitmap map = { 0 };
	AUTO(jitdump_deinit) struct jitdump dump = { 0 };
	struct jitdump_batch batch = {
		bytes_of(data, size / 2), size / 2, { 0, UINT64_MAX }, { 0, 10 }
	};
	const uint64_t taken = jitdump_add(&dump, &map, &batch);

	fuzz_require(taken <= size / 2);
	batch.bytes = bytes_of(data + taken, size - taken);
	batch.available = size - taken;
	fuzz_require(jitdump_add(&dump, &map, &batch) <= batch.available);
	vec_for_each(entry, &map.entries) {
		const uint64_t address = entry->symbol.start + entry->symbol.size / 2;
		const struct jit_line *line = jit_entry_line(entry, address);
		bool settled;
		const struct symtab_entry *found =
			jitmap_find(&map, address, entry->written.by, &settled);

		fuzz_require(!found || address - found->start < found->size);
		fuzz_require(!line ||
			     (strlen(line->file) && line->offset <= entry->symbol.size / 2));
	}
}

static void read_as_late_names(const uint8_t *data, size_t size)
{
	AUTO(late_names_deinit) struct late_names table = { 0 };
	struct cursor in = cursor_over(bytes_of(data, size));

	late_names_decode(&table, &in);
	vec_for_each(name, &table.names)
		fuzz_require(late_names_find(&table, name->key, name->address) == name &&
			     *name->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as_dump(data, size);
	read_as_late_names(data, size);
	return 0;
}
