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

const struct run *segment_run(const struct segment *segment);

/* By the id of its handle; NULL past the last one read so far. */
const struct frame *segment_frame(const struct segment *segment, uint32_t id);
const struct module *segment_module(const struct segment *segment, uint32_t id);
