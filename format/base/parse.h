/* Strict parsing of what people type: the whole string is the value, or the result is false. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
bool parse_unsigned(const char *text, uint64_t *value);
bool parse_signed(const char *text, int64_t *value);

/* A finite decimal fraction. */
bool parse_double(const char *text, double *value);

/* Seconds with up to nine decimals, as exact nanoseconds. */
bool parse_seconds(const char *text, uint64_t *time);

#define DURATION_UNITS "ns, us, ms, s, m or h"

/*
 * A duration such as 1.5ms or 2m30s, in nanoseconds, rounded down. A number alone counts units of
 * @bare_unit nanoseconds; if that is 0, it is refused.
 */
bool parse_duration(const char *text, uint64_t bare_unit, uint64_t *duration);

/* A whole number of bytes, which may end in B, K, M or G. Each is 1024 times the last. */
bool parse_size(const char *text, uint64_t *size);

/* Adds the items of a comma list, without the blanks around each. Empty items are kept. */
void parse_list(struct strings *items, const char *list);

/* Cuts the white space off both ends of @text in place, and returns it. */
char *parse_trim(char *text);

/* The value of the command line's @option, or an error that states the range. */
struct error *parse_option_number(const char *option, const char *text, uint64_t least,
				  uint64_t most, uint64_t *value);
