/*
 * A histogram of durations, whose memory follows their range and not their number. A quantile is
 * at most 0.1% below the true one; the least and the greatest are exact. All zeroes is empty.
 */
#pragma once

#include "format/base/map.h"

struct latencies {
	uint64_t count, least, greatest;
	struct map buckets; /* counts by lower bound */
};

void latencies_add(struct latencies *latencies, uint64_t duration);
void latencies_merge(struct latencies *sum, const struct latencies *more);

/* The least duration that @percent of all are at or below. There must be some. */
uint64_t latencies_quantile(const struct latencies *latencies, unsigned percent);
void latencies_deinit(struct latencies *latencies);
