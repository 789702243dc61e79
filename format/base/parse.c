#include "format/base/parse.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#define DIGITS "0123456789"

bool parse_unsigned(const char *text, uint64_t *value)
{
	bool hex = starts_with(text, "0x") || starts_with(text, "0X");

	text += hex ? 2 : 0;
	if (!*text || text[strspn(text, hex ? DIGITS "abcdefABCDEF" : DIGITS)])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, hex ? 16 : 10);
	return !errno;
}

bool parse_signed(const char *text, int64_t *value)
{
	bool negative = *text == '-';
	uint64_t magnitude;

	if (!parse_unsigned(text + negative, &magnitude) ||
	    magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

bool parse_double(const char *text, double *value)
{
	char *end;

	if (text[strspn(text, DIGITS "+-.eE")])
		return false;
	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

bool parse_seconds(const char *text, uint64_t *time)
{
	uint64_t seconds = 0, fraction = 0, unit = NSEC_PER_SEC;

	if (!strpbrk(text, DIGITS))
		return false;
	for (; *text >= '0' && *text <= '9'; text++) {
		seconds = seconds * 10 + (*text - '0');
		if (seconds >= UINT64_MAX / NSEC_PER_SEC)
			return false;
	}
	if (*text == '.')
		for (text++; *text >= '0' && *text <= '9' && unit > 1; text++) {
			unit /= 10;
			fraction += unit * (*text - '0');
		}
	*time = seconds * NSEC_PER_SEC + fraction;
	return !*text;
}

struct error *parse_option_number(const char *option, const char *text, uint64_t least,
				  uint64_t most, uint64_t *value)
{
	if (parse_unsigned(text, value) && *value >= least && *value <= most)
		return NULL;
	return error_misuse("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option, least, most, text);
}
