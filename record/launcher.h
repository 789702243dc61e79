/*
 * Forks the command, and holds it before its exec.
 *
 * The peak RSS of a process starts at the size of the one that forked it, and its exec spends CPU
 * time on tearing that copy down. The recorder grows to many megabytes in its first run. So for
 * several runs the commands come from a helper process that was forked while the recorder was still
 * small. With CLONE_PARENT they are the recorder's children all the same.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

/* What the recorder changes in itself, and the command must not inherit. */
struct heritage {
	sigset_t mask;
	struct sigaction child_action;
	struct rlimit files;
};

struct launcher {
	char *const *argv;
	const struct heritage *heritage;
	bool stdout_to_stderr;
	unsigned launches; /* that are still to come */

	pid_t helper; /* 0 if there is none */
	int socket;
};

/* Call it while the recorder has one thread, with the first four members set. */
void launcher_start(struct launcher *launcher);

/*
 * Returns the pid of a process that runs @path once a byte is sent to *@socket, and answers with
 * the errno if it cannot. Returns -1 with errno set if there is no such process.
 */
pid_t launcher_fork(struct launcher *launcher, const char *path, int *socket);

/* Accepts all zeroes. */
void launcher_stop(struct launcher *launcher);
