/* What people type after -e and --syscalls. It is parsed, and nothing is opened. */
#include <getopt.h>

#include "record/options.h"
#include "record/perf/spec.h"
#include "tests/fuzz/support.h"

static void parse_option(const char *option, const char *text)
{
	AUTO_FREE char *argument = mem_printf("%s=%s", option, text);
	AUTO(record_options_deinit) struct record_options options = { 0 };
	char *argv[] = { "kt-record", argument, "--", "true", NULL };

	optind = 0;
	error_free(record_options_parse(&options, ARRAY_SIZE(argv) - 1, argv));
	vec_for_each(item, &options.events) {
		AUTO(event_spec_deinit) struct event_spec spec = { 0 };

		error_free(event_spec_parse(&spec, item->name, PMU_FOLDER));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = mem_strndup(size ? (const char *)data : "", size);

	parse_option("--event", text);
	parse_option("--syscalls", text);
	return 0;
}
