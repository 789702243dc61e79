/*
 * Interns a key, such as a function's name, for each frame that an export labels.
 *
 * Every segment brings its frames anew, and in a table of a million keys each look-up would wait
 * for memory three times. But a segment numbers its frames in the order of their first use, so the
 * next ones are known. Their keys are made early, and what their look-ups will read is prefetched
 * step by step. A key enters the table only when its frame is asked for.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/intern.h"
#include "format/input/reader.h"

/* How many frames lie between two steps of a prefetch, and how many keys are made early. */
#define FRAME_KEYS_STEP 16
#define FRAME_KEYS_AHEAD (3 * FRAME_KEYS_STEP)

struct frame_key {
	const struct frame *frame; /* NULL if the slot is empty */
	struct buf bytes;
	uint32_t hash;
	uint32_t guess; /* within two steps of its turn: its likely id in the table, or 0 */
};

/* Set the first four members, and zero the rest. */
struct frame_keys {
	const struct trace_reader *reader;
	struct intern *table;
	/* Appends the key of @frame, which may never be asked for. */
	void (*make)(void *context, const struct frame *frame, struct buf *key);
	void *context;

	struct frame_key ring[4 * FRAME_KEYS_STEP]; /* by the frame's id */
	uint32_t newest;			    /* the highest id that has entered the ring */
	struct frame_key other;			    /* of a frame that came out of turn */
};

/* Call it before the first frame of each segment. */
void frame_keys_begin_segment(struct frame_keys *keys);

/* The key of @frame, valid until the next call. */
const struct frame_key *frame_keys_get(struct frame_keys *keys, const struct frame *frame);

/* The key whose turn comes in @steps steps, from 1 to 3, so that a user can prefetch more. */
static inline const struct frame_key *frame_keys_ahead(const struct frame_keys *keys,
						       unsigned steps)
{
	return &keys->ring[(keys->newest - FRAME_KEYS_AHEAD + steps * FRAME_KEYS_STEP) %
			   ARRAY_SIZE(keys->ring)];
}

void frame_keys_deinit(struct frame_keys *keys);
