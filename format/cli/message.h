/* How the three programs speak on stderr. This layer is the only one in format/ that prints. */
#pragma once

#include "format/base/error.h"

/* One line, "PROGRAM: TEXT", made safe for a terminal. Any thread. */
PRINTF_LIKE(1, 2) void message(const char *format, ...);

/* Prints "PROGRAM: warning: TEXT". */
struct warner message_warner(void);

/* Prints @error, which may have several lines, and frees it. Misuse adds a pointer to --help. */
void message_error(struct error *error);

/*
 * The error for what getopt_long() returned as ':' or '?'. Its option string must begin with ':'
 * (after any '+'), so that it prints nothing itself.
 */
RETURNS_ERROR struct error *option_error(int code, char *const *argv);
