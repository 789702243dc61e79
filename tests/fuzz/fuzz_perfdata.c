/* A perf.data, through the importer and the resolver, to kt-script's output. */
#include "tests/fuzz/script_main.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const options[] = {
		"--header --show-task-events --show-mmap-events --show-lost-events",
		"--format jsonl",
		"--format perf",
	};

	fuzz_reader(script_main, bytes_of(data, size), options, ARRAY_SIZE(options));
	return 0;
}
