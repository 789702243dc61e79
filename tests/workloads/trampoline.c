/* Calls a function through the trampoline of Python 3.12's -X perf, and prints its map's path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

/* For x86-64: sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
static const unsigned char model[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3 };

DISTINCT void evaluate(void)
{
	BURN(150);
}

DISTINCT void call(void (*trampoline)(long, long, long, void (*)(void)))
{
	trampoline(0, 0, 0, evaluate);
}

int main(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, "w");

	if (code == MAP_FAILED || !map)
		return 1;
	memcpy(code, model, sizeof(model));
	fprintf(map, "%lx %zx py::f:a.py\n", (unsigned long)code, sizeof(model));
	if (fclose(map))
		return 1;
	call(code);
	return 0;
}
