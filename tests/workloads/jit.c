/*
 * jit NAME...: like a JIT compiler, runs anonymous code at one address under each name in turn,
 * announcing it in /tmp/perf-PID.map. With no name, it leaves the map alone.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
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

	for (int i = 1; i < argc; i++) {
		dprintf(map, "%lx %zx %s\n", (uintptr_t)code, sizeof(loop), argv[i]);
		/* The name of the thread tells a test which symbol is the right one. */
		prctl(PR_SET_NAME, argv[i]);
		enter((void (*)(int))code);
	}
	return map < 0;
}
