/* Hits each of 500 sites once. */
#include "tests/workloads/sdt/probes.h"

#define HUNDRED_SITES(n) FIFTY_SITES(n) FIFTY_SITES((n) + 50)

int main(void)
{
	HUNDRED_SITES(0);
	HUNDRED_SITES(100);
	HUNDRED_SITES(200);
	HUNDRED_SITES(300);
	HUNDRED_SITES(400);
	return 0;
}
