/* The consumer's side of one BPF ring buffer. */
#pragma once

#include "format/base/util.h"

struct ring {
	unsigned long *consumer, *producer; /* positions, each in a page shared with the kernel */
	const uint8_t *data;		    /* mapped twice in a row, so no record wraps */
	size_t size;
	unsigned long next, end; /* what is left of this pass */
};

/* Returns 0 or an errno. */
MUST_CHECK int ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Starts a pass over what has been written so far, so that a fast producer cannot prolong it. */
void ring_begin(struct ring *ring);

/*
 * Gives the next record of the pass, valid until the next call. It stops early at a record that
 * is still being written, unless told to @wait.
 */
bool ring_next(struct ring *ring, bool wait, struct bytes *record);
