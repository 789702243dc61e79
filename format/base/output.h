/*
 * Buffered output to a descriptor. Callers append to @buf and call output_drain() between
 * lines. The first failed write is kept, and everything after it is dropped.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"

/* In place of a descriptor: nothing is written, and all stays in the buffer. */
#define OUTPUT_MEMORY (-2)

struct output {
	struct buf buf;
	int fd;		  /* not owned */
	const char *name; /* for messages */
	int errnum;
	bool counts_lines;
	size_t lines; /* that have been flushed, if it counts them */
};

static inline struct output output_to(int fd, const char *name)
{
	return (struct output){ .fd = fd, .name = name };
}

/* Writes what is buffered. False once any write has failed. */
bool output_flush(struct output *output);

/* The same, but only when enough has gathered. */
static inline bool output_drain(struct output *output)
{
	return output->buf.size < 64 * KiB ? !output->errnum : output_flush(output);
}

/* Flushes, frees the buffer and reports the first failure. A closed pipe has errnum EPIPE. */
MUST_CHECK struct error *output_finish(struct output *output);
