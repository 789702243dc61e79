/* Operands spelled out by hand, so that each form is there whatever the compiler prefers. */
#include <stdint.h>

#include "tests/workloads/sdt/probes.h"

int32_t table[4] = { 100, -200, 300, -400 };
__thread int64_t local = -77;

/* clang-format off */
int main(void)
{
#ifdef __x86_64__
	__asm__ volatile(
		STAP_PROBE_ASM(test, memory, -4@(%%rdi,%%rsi,4) -4@-4(%%rdi,%%rsi,4) -4@8+table(%%rip)
			       -4@table+4(%%rip) -8@%%fs:local@tpoff)
		STAP_PROBE_ASM(test, registers, -1@%%ah 1@%%al -2@%%ax 4@%%eax -8@%%rax)
		STAP_PROBE_ASM(test, unreadable, -4@$1 8f@%%xmm0 8@(%%rsi) -4@missing(%%rip) -4@$-5)
		: : "D"(table), "S"(3L), "a"(0x1ffff80feL) : "memory");
#endif
	return 0;
}
/* clang-format on */
