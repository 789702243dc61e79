/* The consumer's side of the queues of bpf/lane.h. */
#pragma once

#include "bpf/shared.h"
#include "format/base/util.h"

struct lane {
	struct lane_header *shared;
	size_t size, largest; /* of the lane, and of a record in it */
	uint64_t next, end;   /* what is left of this pass */
};

/* The size of a map's value that holds a lane. */
static inline size_t lane_footprint(const struct tracer_config *config)
{
	return sizeof(struct lane_header) + config->lane_bytes + LANE_OVERHANG + config->stack_room;
}

/* Starts a pass over what has been written so far. */
static inline struct lane lane_begin(void *lanes, const struct tracer_config *config, size_t slot)
{
	struct lane_header *shared = (void *)((uint8_t *)lanes + slot * lane_footprint(config));

	return (struct lane){ shared, config->lane_bytes, LANE_MAX_RECORD + config->stack_room,
			      shared->tail, __atomic_load_n(&shared->head, __ATOMIC_ACQUIRE) };
}

/*
 * Gives the next record of the pass, valid until this has returned false. If a size makes no sense,
 * the rest of the pass cannot be found, and is given as one empty record.
 */
static inline bool lane_next(struct lane *lane, struct bytes *record)
{
	if (lane->next == lane->end) {
		__atomic_store_n(&lane->shared->tail, lane->end, __ATOMIC_RELEASE);
		return false;
	}

	const __u64 *at = (__u64 *)(lane->shared + 1) + (lane->next & (lane->size - 1)) / 8;
	uint64_t size = __atomic_load_n(at, __ATOMIC_RELAXED), left = lane->end - lane->next;
	bool sound = size <= lane->largest && lane_span(size) <= left && left <= lane->size;

	*record = bytes_of(at + 1, sound ? size : 0);
	lane->next += sound ? lane_span(size) : left;
	return true;
}
