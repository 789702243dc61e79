/* The value of --time, and so also durations and lists. */
#include "format/query/window.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct run run = { .start_time = 812 * NSEC_PER_SEC,
				 .known_end = 815 * NSEC_PER_SEC,
				 .wall_time = 1748786600 * NSEC_PER_SEC };
	AUTO_FREE char *text = mem_strndup((const char *)data, size);
	struct time_window window;
	struct error *error = time_window_parse(&window, text);

	if (!error) {
		struct time_range range = time_window_resolve(&window, &run);

		/* Only the range that stands for no time at all may be reversed. */
		if (range.first > range.last && (range.first != UINT64_MAX || range.last))
			abort();
	}
	error_free(error);
	return 0;
}
