/* A trace past its checksums, through kt-report's aggregation, views and comparison. */
#include "tests/fuzz/support.h"

int report_main(int argc, char **argv);

#define main report_main
#include "report/main.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const options[] = {
		"--threads 1 --header",
		"--threads 2 -g folded --no-children",
		"--threads 1 --format json -s comm,pid,tid,dso,sym,cgroup,cpu,host,run",
		"--threads 1 --format csv -s sym,srcline",
		"--threads 1 --format markdown --dso *",
		"--threads 1 -s path,arg:vec,arg:arg1,arg:function,arg:cause --sum ret",
		"--span * --format json -s sym,arg:cause",
		"--span *..* --span-key cpu --where duration>0",
		"--span read..write --format csv --slowest 2",
		"--span *..* --format markdown",
		"--threads 2 --inline -s sym,srcline",
		"--threads 1 --focus main",
		"--threads 1 --annotate main",
		"--threads 2 --annotate host --inline --format json",
		"--threads 1 --summary",
		"--threads 1 --states",
		"--threads 2 --waits -s tid,dso,arg:syscall --time +1ms,",
		"--threads 1 --processes",
		"--threads 1 --io --format json",
		"--threads 1 --stats",
		"--threads 1 --buildids",
		"--threads 1 --syscalls",
		"--threads 1 --verify",
		"--header-only",
		"--threads 1 --baseline @ --fail-above 5",
	};
	AUTO_BUF struct buf trace = { 0 };

	fuzz_mend_trace(&trace, bytes_of(data, size));
	fuzz_reader(report_main, buf_bytes(&trace), options, ARRAY_SIZE(options));
	return 0;
}
