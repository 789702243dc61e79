/*
 * jit NAME...: like a JIT compiler, runs anonymous code at one address under each name in turn,
 * announcing it in /tmp/perf-PID.map. With no name, it leaves the map alone.
 *
 * A name lasts until somebody has read it, so that a recorder that is kept waiting sees each one.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

/* Makes a frame and counts its argument down. */
#if defined(__x86_64__)
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3 };
#else
static const uint32_t loop[] = { 0xa9bf7bfd, 0x910003fd, 0x71000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

DISTINCT void enter(void (*code)(int rounds))
{
	for (long end = cpu_ms() + 80; cpu_ms() < end;)
		code(1000000);
}

#define MAX_TURNS 100

static bool was_read(int watch)
{
	char events[4096];

	return read(watch, events, sizeof(events)) > 0;
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	if (argc == 1) {
		enter((void (*)(int))code);
		return 0;
	}
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	int map = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	int watch = inotify_init1(IN_NONBLOCK);

	if (map < 0 || inotify_add_watch(watch, path, IN_ACCESS) < 0)
		return 1;
	for (int i = 1; i < argc; i++) {
		was_read(watch);
		dprintf(map, "%lx %zx %s\n", (uintptr_t)code, sizeof(loop), argv[i]);
		/* The name of the thread tells a test which symbol is the right one. */
		prctl(PR_SET_NAME, argv[i]);
		for (int turn = 0; turn < MAX_TURNS && !was_read(watch); turn++)
			enter((void (*)(int))code);
		enter((void (*)(int))code);
	}
	return 0;
}
