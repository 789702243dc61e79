/*
 * A feed is a kernel buffer as the pipeline sees it. A drain thread copies its records out
 * as they are; the tracking thread later gets each back, in time order, to decode.
 */
#pragma once

#include "format/base/vec.h"
#include "format/resolve/raw.h"

/* What one pass of the drain thread has copied. */
struct batch;

struct feed {
	int fd; /* readable when the buffer wants draining; -1 if it is only drained on the timer */
	/* One that writes to it. Feeds of distant CPUs may be drained at once, by two threads. */
	unsigned cpu;

	/*
	 * Drain thread, at least every feeds_interval_ms(). Moves all that is in the buffer to
	 * @batch. @last is set on the final call, after the capture has stopped. One thread
	 * makes all of those, in the order of the feeds.
	 */
	void (*drain)(struct feed *feed, struct batch *batch, bool last);

	/*
	 * Tracking thread. Fills all of @raw, which may point into @record or into the feed's own
	 * scratch memory; RAW_NONE drops the record. @record is aligned to 8 bytes.
	 */
	void (*decode)(struct feed *feed, struct bytes record, struct raw_event *raw);

	/*
	 * Tracking thread, optional. After the last record, it is called until it returns false,
	 * for the events that decode() has held back. The recording ended at @time.
	 */
	bool (*finish)(struct feed *feed, uint64_t time, struct raw_event *raw);

	/*
	 * Tracking thread, optional. The same after each pass of the drain, for the interim events
	 * of a survey that its capture has asked for. The order has reached @time.
	 */
	bool (*survey)(struct feed *feed, uint64_t time, struct raw_event *raw);

	/*
	 * Optional, on the thread of decode(). Is shown every feed's task records and losses at
	 * their places in the order, and may add to them.
	 */
	void (*observe)(struct feed *feed, struct raw_event *raw);

	/* Its records are about tasks and mappings: decoded once more, early, for a preview. */
	bool sideband;

	/* So little comes, or @fd tells of it so surely, that FEED_QUIET_INTERVAL_MS will do. */
	bool quiet;
};

/* At a low rate, waking up costs the recorder more than the events do. */
#define FEED_INTERVAL_MS 20
#define FEED_QUIET_INTERVAL_MS 200

struct feeds {
	struct feed **items;
	size_t count, capacity;
};

static inline int feeds_interval_ms(const struct feeds *feeds)
{
	vec_for_each(feed, feeds)
		if (!(*feed)->quiet)
			return FEED_INTERVAL_MS;
	return FEED_QUIET_INTERVAL_MS;
}

/*
 * Room for a record of @size bytes that takes its place in the order at @time. Returns NULL if the
 * queue is full; the record is then counted as lost, against @schema.
 */
void *batch_add(struct batch *batch, struct feed *feed, uint64_t time, size_t size,
		const struct schema *schema);

/* The same for a record that is not an event, so that nothing is counted. */
void *batch_try_add(struct batch *batch, struct feed *feed, uint64_t time, size_t size);

/* The same for one that must not be lost, whatever the budget says. */
void *batch_add_always(struct batch *batch, struct feed *feed, uint64_t time, size_t size);

/* Counts what was lost before it could be drained. A NULL @schema means task records. */
void batch_add_loss(struct batch *batch, const struct schema *schema, int32_t cpu, uint64_t count,
		    enum loss_cause cause);

/*
 * Counts task records that were lost between @since and now. Names are in doubt from the moment one
 * is dropped, not from when that is noticed, so the loss takes its place in the order at @since.
 */
void batch_add_gap(struct batch *batch, int32_t cpu, uint64_t count, enum loss_cause cause,
		   uint64_t since);

/* Tells a feed's observe() that records of @schema may be missing between @since and now. */
void batch_add_doubt(struct batch *batch, const struct schema *schema, uint64_t since);

/* Whether the queue is filling up, so that stack memory should be cut to STACK_PRESSURE_BYTES. */
bool batch_under_pressure(const struct batch *batch);

#define STACK_PRESSURE_BYTES 1024
