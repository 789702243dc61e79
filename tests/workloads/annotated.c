/* For --annotate: two costly lines, one of them inlined, a call into libc, and recursion. */
#include <string.h>

#include "tests/workloads/burn.h"

static char page[1 << 16];
static volatile unsigned long divisor = 3;

static inline __attribute__((always_inline)) unsigned long shrink(unsigned long x)
{
	return (x | 1UL << 30) / divisor / divisor / divisor; /* INLINED */
}

static DISTINCT unsigned long crunch(unsigned long x)
{
	for (int i = 0; i < 2000; i++) {
		x += shrink(x);				      /* CALLS_INLINED */
		x = (x | 1UL << 30) / divisor / divisor + 12; /* OWN <b>&"\t */
	}
	memset(page, (int)x, sizeof(page) - x % 2); /* CALLS_LIBC */
	return x + page[x % sizeof(page)];
}

static DISTINCT unsigned long branch(unsigned depth)
{
	if (!depth)
		return crunch(divisor); /* INNERMOST */
	return branch(depth - 1) ^ branch(depth - 1) << 1;
}

int main(void)
{
	unsigned long sum = 0;

	for (long end = cpu_ms() + 200; cpu_ms() < end;)
		sum += branch(3);
	return sum == 1;
}
