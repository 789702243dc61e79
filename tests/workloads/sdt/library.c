/* Sites 20 to 39 of test:site. */
#include "tests/workloads/sdt/probes.h"

void library_sites(void)
{
	TEN(SITE, 20);
	TEN(SITE, 30);
}
