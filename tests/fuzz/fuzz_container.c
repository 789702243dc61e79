/* A trace as it is, so that mutations meet the checksums and the search for the next chunk. */
#include "tests/fuzz/script_main.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const options[] = { "-F time", "-F time --time +0.01,+0.02" };

	fuzz_reader(script_main, bytes_of(data, size), options, ARRAY_SIZE(options));
	return 0;
}
