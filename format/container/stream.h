/*
 * Finds the intact chunks in a file or a pipe. After bad bytes it searches for the next sync
 * marker, and it never trusts a size that it has not checked.
 */
#pragma once

#include "format/base/error.h"
#include "format/container/chunk.h"

struct chunk_stream {
	/* Set by the caller; the rest starts zeroed. */
	int fd; /* not owned */
	const char *name;
	struct buf window; /* may start out with the bytes that were read from @fd already */
	void (*idle)(void *context); /* optional: called before a read that would wait */
	void *idle_context;
	bool skim; /* give data chunks without their bodies, unread where @fd can seek */

	size_t at;		  /* in the window */
	uint64_t offset;	  /* of @at in the input */
	uint64_t checked_in_vain; /* the sizes of all chunks whose checksums were wrong */
	bool ended, found_any;
	bool sparse; /* it has seeked, so what it reads ahead is likely to be wasted */
	int errnum;
};

/* Bytes that were passed over. */
struct gap {
	uint64_t offset, size;
	const char *cause; /* NULL if there is no gap */
	bool cut;	   /* the input ends inside a chunk */
};

/*
 * Sets @chunk, valid until the next call, and the @gap before it. At the end, clears @found and
 * sets only the chunk's offset. Fails for a read error, a foreign input or a newer format.
 */
struct error *chunk_stream_next(struct chunk_stream *stream, struct chunk *chunk, struct gap *gap,
				bool *found);

/* The header that lies @distance bytes ahead. False if none does, or if the input cannot seek. */
bool chunk_stream_peek(const struct chunk_stream *stream, uint64_t distance,
		       struct chunk_header *header);

/* Passes @size bytes without reading them. False if the input cannot seek, or is shorter. */
bool chunk_stream_seek(struct chunk_stream *stream, uint64_t size);

void chunk_stream_deinit(struct chunk_stream *stream);
