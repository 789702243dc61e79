/*
 * One CPU's perf buffer. It belongs to an event of our own that never fires, and the real events
 * write into it, so it does not depend on any thread of the target staying alive.
 */
#pragma once

#include "format/base/buf.h"

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *control; /* NULL unless it is mapped */
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	struct buf joined; /* a record that wraps around the end */
};

/* Its descriptor is readable each time @wake_bytes were added. Returns 0 or an errno. */
int perf_ring_map(struct perf_ring *ring, int cpu, size_t pages, size_t wake_bytes);

/* Also accepts a ring that is all zeroes, or failed to map. */
void perf_ring_unmap(struct perf_ring *ring);

/*
 * Starts a pass over what is there now, so that a busy CPU cannot keep the reader from the rest.
 * Returns how many bytes that is.
 */
size_t perf_ring_begin(struct perf_ring *ring);

/*
 * After a pass that began at the tail @start: whether the ring may have been too full for a record
 * of @size bytes since the pass before.
 */
bool perf_ring_was_full(const struct perf_ring *ring, uint64_t start, size_t size);

/* Gives the last record's room back to the kernel, and returns the next; empty at the end. */
struct bytes perf_ring_next(struct perf_ring *ring);
