#include "record/bystanders.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"

#define SETTLE_TRIES 10
#define SETTLE_US 5000

/* The identity of the pipe behind a descriptor of @pid, or 0. */
static ino_t pipe_of(pid_t pid, int fd)
{
	char path[48], link[32] = { 0 };

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	if (readlink(path, link, sizeof(link) - 1) < 0 || !starts_with(link, "pipe:["))
		return 0;
	return strtoull(link + strlen("pipe:["), NULL, 10);
}

static void follow(ino_t pipe, const struct numbers *all, struct numbers *pids)
{
	vec_for_each(pid, all) {
		if (pipe_of(*pid, STDIN_FILENO) != pipe || numbers_contain(pids, *pid))
			continue;
		vec_push(pids, *pid);

		ino_t next = pipe_of(*pid, STDOUT_FILENO);

		if (next)
			follow(next, all, pids);
	}
}

void bystanders_find(int fd, struct numbers *pids)
{
	ino_t pipe = pipe_of(getpid(), fd);
	size_t before = pids->count;

	/* The shell may still be starting the later stages: look until two looks agree. */
	for (size_t tries = 0, known = 0; pipe && tries < SETTLE_TRIES; tries++) {
		AUTO_NUMBERS struct numbers all = { 0 };

		folder_numbers("/proc", &all);
		pids->count = before;
		follow(pipe, &all, pids);
		if (pids->count > before && pids->count == known)
			return;
		known = pids->count;
		usleep(SETTLE_US);
	}
}
