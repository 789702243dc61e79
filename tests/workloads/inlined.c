/* Burns CPU time in main() > host() > middle() > inner(), of which the last two are inlined. */
#include "tests/workloads/burn.h"

#define INLINED static inline __attribute__((always_inline))

INLINED void inner(void)
{
	BURN(80); /* inner's line */
}

INLINED void middle(void)
{
	inner(); /* middle's line */
}

DISTINCT void host(void)
{
	middle(); /* host's line */
}

int main(void)
{
	host(); /* main's line */
	return 0;
}
