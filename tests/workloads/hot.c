/*
 * hot [MILLISECONDS]: burns that long in main() > exported() > HOT(), a static function that tests
 * name with -D to tell builds apart. As a library, it is entered at exported().
 */
#include <stdlib.h>

#include "tests/workloads/burn.h"

#ifndef HOT
#define HOT hot
#endif

DISTINCT static void HOT(long ms)
{
	BURN(ms);
}

DISTINCT void exported(long ms)
{
	HOT(ms);
	BURN(ms / 4);
}

int main(int argc, char **argv)
{
	exported(argc > 1 ? strtol(argv[1], NULL, 10) : 60);
	return 0;
}
