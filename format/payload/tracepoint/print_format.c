/*
 * libtraceevent's parser was written for formats that come straight from the kernel. On some other
 * input it divides by zero, recurses without limit or frees twice. So each distinct format is first
 * parsed by a copy of this process, and here only if that went well.
 */
#include "format/payload/tracepoint/print_format.h"

#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"

#define FORMAT_MAX_SIZE (64 * KiB)
#define TRIAL_CPU_SECONDS 2

static struct printer *parse_format(struct bytes format)
{
	struct tep_handle *tep = tep_alloc();
	struct tep_event *event = NULL;
	struct printer *printer = NULL;

	if (!tep)
		mem_exhausted();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(tep, sizeof(uint64_t));
	/* Not the real system: the library treats the events of "ftrace" specially. */
	if (!tep_parse_format(tep, &event, (const char *)format.data, format.size, "kt") && event)
		printer = printer_compile(event);
	tep_free(tep);
	return printer;
}

static _Noreturn void run_trial(struct bytes format, int verdict)
{
	const struct rlimit cpu = { TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS };

	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &cpu);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);

	struct printer *printer = parse_format(format);
	bool parsed = printer;

	printer_destroy(printer);
	_exit(parsed ? fd_write_all(verdict, bytes_of_string("y")) : 1);
}

/* The answer comes through a pipe, since whoever started us may have left SIGCHLD ignored. */
static bool survives_parsing(struct bytes format)
{
	int ends[2];
	char verdict;

	if (pipe2(ends, O_CLOEXEC))
		return false;

	AUTO_CLOSE int reading = ends[0];
	pid_t child = fork();

	if (!child)
		run_trial(format, ends[1]);
	close(ends[1]);

	bool survived = fd_read(reading, &verdict, 1) == 1;

	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return survived;
}

struct printer *print_format_parse(struct bytes format)
{
	if (format.size > FORMAT_MAX_SIZE || !survives_parsing(format))
		return NULL;
	return parse_format(format);
}
