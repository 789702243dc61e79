/* A trace past its checksums, to kt-script's formats: tracepoints, syscalls and SDT hits too. */
#include "tests/fuzz/script_main.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const options[] = {
		"--header --show-task-events --show-mmap-events --show-cgroup-events --show-lost-events",
		"--inline -F +srcline",
		"--strace",
		"--format jsonl --show-task-events --show-mmap-events --show-lost-events",
		"--format folded",
		"--format flamegraph",
		"--format pprof",
		"--format chrome",
		"--format perf",
		"--format kt --no-payload",
		"--format kt --where=pid>1&&!(path~'*a'||argv=='b'||statbuf.st_size||addr.sin_port)",
	};
	AUTO_BUF struct buf trace = { 0 };

	fuzz_mend_trace(&trace, bytes_of(data, size));
	fuzz_reader(script_main, buf_bytes(&trace), options, ARRAY_SIZE(options));
	return 0;
}
