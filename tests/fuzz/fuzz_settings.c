/* The text of a ~/.ktconfig or a ~/.perfconfig. */
#include "script/syscall/settings.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trace_settings settings = { 0 };

	error_free(trace_settings_parse(&settings, bytes_of(data, size), "settings",
					&(struct warner){ 0 }));
	return 0;
}
