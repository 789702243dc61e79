/* A 32-bit program that needs no C library. */
#include "tests/workloads/sdt/probes.h"

int table[4] = { 1, -2, 3, -4 };
volatile int which = 3;

void _start(void)
{
	STAP_PROBE3(test, narrow, table[which], table[1], "text");
#ifdef __i386__
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
#endif
}
