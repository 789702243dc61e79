#include "format/base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#define DIGITS "0123456789"
#define BLANKS " \t\n\v\f\r"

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

/* Takes a number with up to nine decimals from *@text, in billionths. */
static bool take_decimal(const char **text, unsigned __int128 *billionths)
{
	const char *at = *text;
	uint64_t whole = 0, fraction = 0, place = NSEC_PER_SEC;

	if (!isdigit((unsigned char)at[*at == '.']))
		return false;
	for (; isdigit((unsigned char)*at); at++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *at - '0', &whole))
			return false;
	if (*at == '.')
		for (at++; isdigit((unsigned char)*at) && place > 1; at++) {
			place /= 10;
			fraction += place * (*at - '0');
		}
	*billionths = (unsigned __int128)whole * NSEC_PER_SEC + fraction;
	*text = at;
	return true;
}

bool parse_seconds(const char *text, uint64_t *time)
{
	unsigned __int128 billionths;

	if (!take_decimal(&text, &billionths) || *text || billionths > UINT64_MAX)
		return false;
	*time = billionths;
	return true;
}

/* Takes a unit from *@text, and returns its nanoseconds; 0 if there is none. */
static uint64_t take_unit(const char **text)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = {
		{ "ns", 1 },	       { "us", NSEC_PER_USEC },	   { "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC }, { "m", 60 * NSEC_PER_SEC }, { "h", 3600 * NSEC_PER_SEC },
	};
	const char *at = *text + strspn(*text, " ");

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (starts_with(at, units[i].name)) {
			*text = at + strlen(units[i].name);
			return units[i].size;
		}
	}
	return 0;
}

bool parse_duration(const char *text, uint64_t bare_unit, uint64_t *duration)
{
	uint64_t sum = 0, previous_unit = UINT64_MAX;

	do {
		unsigned __int128 part;

		if (!take_decimal(&text, &part))
			return false;

		bool bare = !*text && previous_unit == UINT64_MAX;
		uint64_t unit = bare ? bare_unit : take_unit(&text);

		if (!unit || unit >= previous_unit || __builtin_mul_overflow(part, unit, &part) ||
		    __builtin_add_overflow(sum, part / NSEC_PER_SEC, &sum))
			return false;
		previous_unit = unit;
	} while (*text);
	*duration = sum;
	return true;
}

char *parse_trim(char *text)
{
	size_t start = strspn(text, BLANKS), end = strlen(text);

	while (end > start && strchr(BLANKS, text[end - 1]))
		end--;
	text[end] = 0;
	return memmove(text, text + start, end - start + 1);
}

void parse_list(struct strings *items, const char *list)
{
	size_t first = items->count;

	strings_split(items, list, ',');
	for (size_t i = first; i < items->count; i++)
		parse_trim(items->items[i]);
}

struct error *parse_option_number(const char *option, const char *text, uint64_t least,
				  uint64_t most, uint64_t *value)
{
	if (parse_unsigned(text, value) && *value >= least && *value <= most)
		return NULL;
	return error_misuse("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option, least, most, text);
}

bool parse_size(const char *text, uint64_t *size)
{
	static const char units[] = "BKMG";
	size_t digits = strspn(text, "0123456789");
	AUTO_FREE char *number = mem_strndup(text, digits);
	const char *unit = text[digits] ? strchr(units, toupper((uint8_t)text[digits])) : units;

	return unit && (!text[digits] || !text[digits + 1]) && parse_unsigned(number, size) &&
	       !__builtin_mul_overflow(*size, UINT64_C(1) << 10 * (unit - units), size);
}
