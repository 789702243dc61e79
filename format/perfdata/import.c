#include "format/perfdata/import.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "format/base/io.h"

/* A segment, so that the two sides seldom wait for each other. */
#define PIPE_SIZE (1 * MiB)

struct perf_import {
	pthread_t thread;
	/* The thread's own until it has been joined. */
	struct perf_convert_options options;
	struct perf_findings findings;
	struct error *error;
};

static void *run_import(void *argument)
{
	struct perf_import *import = argument;
	sigset_t signals;

	/* A reader that stops early closes the pipe, which must end this thread and no more. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	import->error = perf_data_convert(&import->options, &import->findings);
	fd_close(&import->options.in);
	fd_close(&import->options.out);
	return NULL;
}

struct error *perf_import_start(int *fd, struct perf_convert_options options,
				struct perf_import **import)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_errno(errno, "cannot make a pipe to read %s", options.name);
	fcntl(ends[1], F_SETPIPE_SZ, (int)PIPE_SIZE);

	AUTO_FREE struct perf_import *started = mem_new(struct perf_import);

	started->options = options;
	started->options.in = *fd;
	started->options.out = ends[1];

	int errnum = pthread_create(&started->thread, NULL, run_import, started);

	if (errnum) {
		close(ends[0]);
		close(ends[1]);
		return error_errno(errnum, "cannot start a thread to read %s", options.name);
	}
	*fd = ends[0];
	*import = take(started);
	return NULL;
}

struct error *perf_import_finish(struct perf_import *import, struct perf_findings *findings)
{
	pthread_join(import->thread, NULL);

	struct error *error = import->error;

	*findings = import->findings;
	free(import);
	return error;
}
