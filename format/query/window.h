/* The bounds of --time, and the times that they stand for in each run. */
#pragma once

#include "format/base/error.h"
#include "format/model/event.h"

enum time_base {
	TIME_OPEN,	  /* no bound */
	TIME_ABSOLUTE,	  /* on the clock of the events */
	TIME_AFTER_START, /* of each run */
	TIME_BEFORE_END,  /* of each run */
	TIME_DATE,	  /* since 1970 */
	TIME_OF_DAY,	  /* since a midnight, in UTC */
};

struct time_bound {
	enum time_base base;
	uint64_t time;
	bool assumed_utc; /* a wall-clock time that was given without a zone */
};

/* Both bounds are included. All zeroes is all of time. */
struct time_window {
	struct time_bound start, end;
};

/* "START,END", of which either may be left out. */
struct error *time_window_parse(struct time_window *window, const char *text);

static inline bool time_window_uses(const struct time_window *window, enum time_base base)
{
	return window->start.base == base || window->end.base == base;
}

static inline bool time_window_is_set(const struct time_window *window)
{
	return window->start.base != TIME_OPEN || window->end.base != TIME_OPEN;
}

/* On the clock of @run's events. Some bases need the run's @wall_time or its @known_end. */
struct time_range time_window_resolve(const struct time_window *window, const struct run *run);
