#pragma once

#include <sys/sdt.h>

#define NOINLINE __attribute__((noinline))

/* A site of test:site that passes its own number, and rows of them. */
#define SITE(number) STAP_PROBE1(test, site, number);
/* clang-format off */
#define TEN(each, n) each(n) each((n) + 1) each((n) + 2) each((n) + 3) each((n) + 4) \
	each((n) + 5) each((n) + 6) each((n) + 7) each((n) + 8) each((n) + 9)
#define FIFTY_SITES(n) TEN(SITE, n) TEN(SITE, (n) + 10) TEN(SITE, (n) + 20) \
	TEN(SITE, (n) + 30) TEN(SITE, (n) + 40)
/* clang-format on */

void library_sites(void);
