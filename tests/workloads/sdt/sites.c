/* Hits each of 40 sites of one name 100 times. Half of them are in a library. */
#include "tests/workloads/sdt/probes.h"

NOINLINE void low_sites(void)
{
	TEN(SITE, 0);
}

NOINLINE void high_sites(void)
{
	TEN(SITE, 10);
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		low_sites();
		high_sites();
		library_sites();
	}
	return 0;
}
