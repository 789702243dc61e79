/*
 * Errors are objects. A function that can fail returns one, or NULL for success, and whoever
 * receives it owns it. A message names the thing, the cause and, where there is one, the remedy.
 */
#pragma once

#include "format/base/mem.h"

struct error {
	int errnum;  /* the errno behind it, or 0 */
	bool misuse; /* the command line is at fault */
	char *message;
};

#define RETURNS_ERROR MUST_CHECK RETURNS_NONNULL

RETURNS_ERROR PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);
RETURNS_ERROR PRINTF_LIKE(1, 2) struct error *error_misuse(const char *format, ...);

/* "MESSAGE: what @errnum means". */
RETURNS_ERROR PRINTF_LIKE(2, 3) struct error *error_errno(int errnum, const char *format, ...);

/* Puts "CONTEXT: " before the message of @error, and returns it. */
RETURNS_ERROR PRINTF_LIKE(2, 3) struct error *error_wrap(struct error *error, const char *format,
							 ...);

/* Accepts NULL. */
void error_free(struct error *error);

/* Keeps the first of two errors, either of which may be NULL, and frees the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

/* Returns from the calling function if @call fails. */
#define TRY(call)                              \
	do {                                   \
		struct error *failed = (call); \
		if (unlikely(failed))          \
			return failed;         \
	} while (0)

/* Where a library sends what is worth saying but is no failure. @say may be NULL. */
struct warner {
	void (*say)(void *context, const char *message);
	void *context;
};

PRINTF_LIKE(2, 3) void warner_say(const struct warner *warner, const char *format, ...);
