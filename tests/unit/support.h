/* cmocka, with what it needs included first, and what most unit tests want. */
#pragma once

/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka 2 deprecates assertions whose successors cmocka 1 lacks. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
/* clang-format on */

#include "format/base/error.h"

/* Unlike cmocka's assertions, this tells the static analyser that a failure does not return. */
#define require(condition)                          \
	do {                                        \
		if (!(condition)) {                 \
			fail_msg("%s", #condition); \
			abort();                    \
		}                                   \
	} while (0)

#define assert_ok(call)                                    \
	do {                                               \
		struct error *unwanted = (call);           \
		if (unwanted) {                            \
			fail_msg("%s", unwanted->message); \
			abort();                           \
		}                                          \
	} while (0)

/* Checks that @error is set and says @text, and frees it. */
void assert_error(struct error *error, const char *text);

/* splitmix64: the same numbers on every machine for the same seed. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t bound);

/* A file in memory. @path opens it until it is closed. */
struct temp_file {
	int fd;
	char path[32];
};

struct temp_file temp_file_create(struct bytes content);
void temp_file_close(struct temp_file *file);
