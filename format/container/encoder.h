/* Turns events into the records of a segment's data chunks. No I/O and no compression. */
#pragma once

#include "format/base/error.h"
#include "format/container/dictionary.h"

/* Where a body's content changes in kind, and a compressor does well to start a new block. */
#define BODY_PARTS (3 + COLUMNS)

/* The last event of a context, which its next one is stored relative to. */
struct prediction {
	uint64_t time, value;
};

struct encoder {
	struct dictionary dictionary;
	VEC(struct prediction) predictions; /* by context id - 1 */
	uint64_t previous_time;
	uint32_t newest_stack;

	/* The chunk so far. */
	struct buf columns[COLUMNS];
	struct chunk_header header; /* only the count, the times and the flags */
	struct buf data;
};

/* Starts a segment. Needed before first use of a zeroed encoder too. */
void encoder_reset(struct encoder *encoder);
void encoder_deinit(struct encoder *encoder);

/* Fails, and adds no event, if the format cannot hold @event. */
struct error *encoder_add(struct encoder *encoder, const struct run *run,
			  const struct event *event);

/* About the size of the chunk so far. */
size_t encoder_size(const struct encoder *encoder);

/* Moves the chunk into @body and @header. @ends takes the offset at which each part ends. */
void encoder_take(struct encoder *encoder, struct buf *body, struct chunk_header *header,
		  size_t ends[BODY_PARTS]);
