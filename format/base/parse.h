/* Strict parsing of what people type: the whole string is the value, or the result is false. */
#pragma once

#include "format/base/error.h"

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
bool parse_unsigned(const char *text, uint64_t *value);
bool parse_signed(const char *text, int64_t *value);

/* A finite decimal fraction. */
bool parse_double(const char *text, double *value);

/* Seconds with up to nine decimals, as exact nanoseconds. */
bool parse_seconds(const char *text, uint64_t *time);

/* The value of the command line's @option, or an error that states the range. */
struct error *parse_option_number(const char *option, const char *text, uint64_t least,
				  uint64_t most, uint64_t *value);
