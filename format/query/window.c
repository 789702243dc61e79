#include "format/query/window.h"

#include <strings.h>
#include <time.h>

#include "format/base/parse.h"

#define MINUTE (60 * (int64_t)NSEC_PER_SEC)
#define DAY (24 * 60 * MINUTE)

/* Moments are signed and wide here, since a bound may lie before 1970 or before the boot. */
typedef __int128 moment;

/* Takes "HH:MM" or "HH:MM:SS[.FRACTION]" from *@text. */
static bool take_clock(const char **text, moment *time)
{
	struct tm parts = { 0 };
	const char *at = strptime(*text, "%H:%M", &parts);
	uint64_t seconds = 0;

	if (at && *at == ':') {
		AUTO_FREE char *number = mem_strndup(at + 1, strspn(at + 1, "0123456789."));

		if (!parse_seconds(number, &seconds) || seconds >= MINUTE)
			return false;
		at += 1 + strlen(number);
	}
	*time = (parts.tm_hour * 60 + parts.tm_min) * MINUTE + (moment)seconds;
	*text = at;
	return at;
}

/* Nothing, Z, UTC, or an offset such as +02:00. */
static bool parse_zone(const char *text, moment *offset)
{
	struct tm parts = { 0 };

	text += strspn(text, " ");
	if (*text && strcasecmp(text, "UTC"))
		text = strptime(text, "%z", &parts);
	else
		text = "";
	*offset = (moment)parts.tm_gmtoff * NSEC_PER_SEC;
	return text && !*text;
}

/* Takes "YYYY-MM-DD" from *@text. */
static bool take_date(const char **text, moment *midnight)
{
	struct tm parts = { 0 };
	const char *rest = strptime(*text, "%Y-%m-%d", &parts);
	int day = parts.tm_mday;

	if (!rest)
		return false;
	*midnight = (moment)timegm(&parts) * NSEC_PER_SEC;
	/* timegm() turns February 30 into a day of March. */
	if (parts.tm_mday != day)
		return false;
	*text = rest + (*rest == 'T' || *rest == ' ');
	return true;
}

static bool parse_wall_clock(const char *text, struct time_bound *bound)
{
	moment midnight = 0, clock = 0, offset = 0;
	bool dated = take_date(&text, &midnight);

	if (*text && (!take_clock(&text, &clock) || !parse_zone(text, &offset)))
		return false;

	moment time = dated ? midnight + clock - offset : (clock - offset + 5 * DAY) % DAY;

	*bound = (struct time_bound){ dated ? TIME_DATE : TIME_OF_DAY, (uint64_t)time, !*text };
	return time >= 0 && time <= UINT64_MAX;
}

static bool parse_bound(const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .base = TIME_OPEN };
	switch (*text) {
	case 0:
		return true;
	case '+':
		bound->base = TIME_AFTER_START;
		return parse_duration(text + 1, NSEC_PER_SEC, &bound->time);
	case '-':
		bound->base = TIME_BEFORE_END;
		return parse_duration(text + 1, NSEC_PER_SEC, &bound->time);
	case '@':
		bound->base = TIME_DATE;
		return parse_seconds(text + 1, &bound->time);
	default:
		bound->base = TIME_ABSOLUTE;
		return parse_duration(text, NSEC_PER_SEC, &bound->time) ||
		       parse_wall_clock(text, bound);
	}
}

static bool is_reversed(const struct time_window *window)
{
	const struct time_bound *start = &window->start, *end = &window->end;

	/* A window between two times of day may span midnight. */
	if (start->base != end->base || start->base == TIME_OF_DAY)
		return false;
	return start->base == TIME_BEFORE_END ? start->time < end->time : start->time > end->time;
}

struct error *time_window_parse(struct time_window *window, const char *text)
{
	AUTO(strings_deinit) struct strings parts = { 0 };

	parse_list(&parts, text);
	if (parts.count > 2 || !parse_bound(parts.items[0], &window->start) ||
	    !parse_bound(parts.count == 2 ? parts.items[1] : "", &window->end))
		return error_misuse(
			"--time takes START,END, not '%s'; each is empty, seconds such as 812.5, +1.5s after the start, -10s before the end, or a time in UTC such as 14:03:20 or 2025-06-01T14:03:20",
			text);
	if (is_reversed(window))
		return error_misuse("--time %s ends before it starts", text);
	return NULL;
}

static moment from_wall_clock(const struct run *run, moment wall_time)
{
	return wall_time - run->wall_time + run->start_time;
}

/* The first moment from @from on at which the wall clock shows @time_of_day. */
static moment next_occurrence(const struct run *run, uint64_t time_of_day, moment from)
{
	return from + ((from_wall_clock(run, time_of_day) - from) % DAY + DAY) % DAY;
}

static moment resolve(const struct time_bound *bound, const struct run *run, moment open)
{
	switch (bound->base) {
	case TIME_ABSOLUTE:
		return bound->time;
	case TIME_AFTER_START:
		return (moment)run->start_time + bound->time;
	case TIME_BEFORE_END:
		return (moment)run->known_end - bound->time;
	case TIME_DATE:
		return from_wall_clock(run, bound->time);
	default:
		return open;
	}
}

/*
 * Chooses the day for a span of @length that begins at @time_of_day: the first on which it meets
 * the run, or else the nearest.
 */
static moment nearest_occurrence(const struct run *run, uint64_t time_of_day, moment length)
{
	moment start = run->start_time, end = MAX(run->known_end, run->start_time);
	moment next = next_occurrence(run, time_of_day, start - length);

	return next - end > start - (next - DAY + length) ? next - DAY : next;
}

struct time_range time_window_resolve(const struct time_window *window, const struct run *run)
{
	const struct time_bound *start = &window->start, *end = &window->end;
	moment first = resolve(start, run, 0), last = resolve(end, run, UINT64_MAX);

	if (start->base == TIME_OF_DAY) {
		moment length =
			end->base == TIME_OF_DAY ? (end->time + DAY - start->time) % DAY : 0;

		first = nearest_occurrence(run, start->time, length);
	}
	if (end->base == TIME_OF_DAY && (start->base == TIME_OF_DAY || start->base == TIME_DATE))
		last = next_occurrence(run, end->time, first);
	else if (end->base == TIME_OF_DAY)
		last = nearest_occurrence(run, end->time, 0);
	/* Bounds of two kinds can cross. No event overlaps the range that stands for that. */
	if (last < first || last < 0 || first > UINT64_MAX)
		return (struct time_range){ UINT64_MAX, 0 };
	return (struct time_range){ (uint64_t)MAX(first, 0), (uint64_t)MIN(last, UINT64_MAX) };
}
