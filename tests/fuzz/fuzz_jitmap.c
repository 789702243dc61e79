/* A JIT compiler's perf-PID.map, which arrives in two batches. */
#include "format/symbols/jitmap.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(jitmap_deinit) struct jitmap map = { 0 };
	size_t taken = jitmap_add(&map, bytes_of(data, size / 2), (struct time_span){ 0, 10 });

	fuzz_require(taken <= size / 2);
	jitmap_add(&map, bytes_of(data + taken, size - taken), (struct time_span){ 20, 30 });
	vec_for_each(entry, &map.entries) {
		uint64_t address = entry->symbol.start + entry->symbol.size / 2;

		for (uint64_t time = 5; time < 40; time += 10) {
			bool settled;
			const struct symtab_entry *found =
				jitmap_find(&map, address, time, &settled);

			fuzz_require(!found || address - found->start < found->size);
		}
	}
	return 0;
}
