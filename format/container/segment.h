/*
 * Decodes the events of one segment. Segments are independent, so different threads can decode
 * different ones. An event's definitions stay valid until its segment is left.
 */
#pragma once

#include "format/model/event.h"

struct segment;

/*
 * The next event that passes the filter, valid until the next call; NULL at the end. Damage ends
 * the segment, and the reader that it came from reports it.
 */
const struct event *segment_next(struct segment *segment);

/* A sample that differs from the others of its context only in its time, stack and period. */
struct plain_sample {
	const struct event *like; /* the latest of those that was taken, but without its stack */
	uint64_t period;
	uint32_t stack; /* for segment_stack(), which a user who has met it before can do without */
};

/*
 * A quicker way to the events that segment_next() would give, for a user who needs no times. Takes
 * up to @most of them, as long as they are plain samples, and returns how many. It may stop early.
 * They are valid until the next call of either function.
 */
size_t segment_next_samples(struct segment *segment, struct plain_sample *samples, size_t most);

const struct run *segment_run(const struct segment *segment);

/* By the id of its handle; NULL past the last one read so far. */
const struct stack *segment_stack(const struct segment *segment, uint32_t id);
const struct frame *segment_frame(const struct segment *segment, uint32_t id);
const struct module *segment_module(const struct segment *segment, uint32_t id);
