/*
 * Joins samples to the user call chains that the kernel deferred.
 *
 * Such a sample ends in a cookie. The chain follows in a record with the same cookie when the
 * thread is about to leave the kernel, which can be any time later. Records pass through here in
 * order and keep it, so all wait behind the first sample that has no chain yet.
 */
#pragma once

#include <sys/queue.h>

#include "format/perfdata/records.h"

struct perf_turn {
	struct perf_record record;
	bool late;
	struct bytes user_chain; /* bare addresses; @data is NULL unless they were found */
};

/* All zeroes but for @meta and @limit is an empty one. */
struct perf_deferrals {
	const struct perf_meta *meta;
	size_t limit; /* while more bytes than this wait, the oldest sample goes on as it is */

	STAILQ_HEAD(, perf_waiter) queue;
	size_t size;
	struct perf_waiter *given;
	struct map threads; /* by tid */
	bool active;
};

/* Takes the next record in time order. False if it has no need to, and the record can go on. */
bool perf_deferrals_add(struct perf_deferrals *deferrals, const struct perf_record *record,
			bool late);

/* The next record that need not wait, or NULL. It is valid until the next call. */
const struct perf_turn *perf_deferrals_next(struct perf_deferrals *deferrals);

/* No more chains will come. */
void perf_deferrals_end(struct perf_deferrals *deferrals);

/* Every record must have been taken. */
void perf_deferrals_deinit(struct perf_deferrals *deferrals);
