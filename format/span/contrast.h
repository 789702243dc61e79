/*
 * Which functions take more of the time of slow spans than of typical ones. Which spans are slow
 * is known only at the end, so their samples and waits are summed by the magnitude of the span's
 * duration. No I/O.
 */
#pragma once

#include "format/span/chains.h"
#include "format/span/span.h"

/* Durations from 2^N up to 2^(N+1) ns have magnitude N, and 0 ns has 0. */
#define MAGNITUDES 64

static inline unsigned magnitude_of(uint64_t duration)
{
	return MAGNITUDES - 1 - __builtin_clzll(duration | 1);
}

static inline uint64_t magnitude_least(unsigned magnitude)
{
	return magnitude ? UINT64_C(1) << magnitude : 0;
}

/* The latest samples and waits of each thread, in bounded room. All zeroes is an empty one. */
struct activity {
	struct own_chains chains;
	struct map threads; /* by serial */
};

/* Takes every event of one reader. */
void activity_add(struct activity *activity, const struct event *event);
void activity_deinit(struct activity *activity);

/* The sums for one set of spans. All zeroes is an empty one. */
struct contrast {
	struct map times; /* by magnitude and chain */
};

/* For a whole span, once @activity has had its end. */
void contrast_add(struct contrast *contrast, const struct activity *activity,
		  const struct span *span);
void contrast_deinit(struct contrast *contrast);

struct contrast_row {
	const char *function;
	double slow, typical; /* the percent of those spans' time in which it was on the stack */
	uint32_t depth;	      /* the most callers that it had in a slow span */
};

struct contrast_rows {
	struct contrast_row *items;
	size_t count, capacity;
};

/*
 * Adds the functions that stand out in the spans of magnitude @slow and above, the greatest
 * difference first. Their names belong to @activity.
 */
void contrast_find(const struct contrast *contrast, const struct activity *activity, unsigned slow,
		   struct contrast_rows *rows);
