/*
 * Writes a trace: any number of runs, to a file or a pipe, without ever seeking.
 *
 * Callers hand over events that point at their definitions; the writer stores each definition
 * once in a segment, before its first use, and neither keeps nor changes any of them. Events may
 * come from a reader. One thread at a time. After a failed write every call fails in the same way.
 */
#pragma once

#include "format/model/sink.h"

#define WRITER_DEFAULT_LEVEL 3
#define WRITER_MAX_LEVEL 22
#define WRITER_CHUNK_SIZE (256 * KiB)

struct chunk_sink;

struct writer_options {
	int fd;			   /* not owned */
	const char *name;	   /* for messages */
	struct chunk_sink *chunks; /* takes the output in place of @fd, if that is -1 */
	int level;		   /* of zstd; 0 stores the records as they are */
	/* When to start a new segment and a new chunk, in uncompressed bytes; 0 for the default. */
	size_t segment_size, chunk_size;
	/* To compress and write on a thread of its own, with this niceness unless it is 0. */
	bool threaded;
	int nice;
};

struct trace_writer;

struct trace_writer *trace_writer_create(const struct writer_options *options);

/* Writes nothing: a run that was not ended stays cut short. */
void trace_writer_destroy(struct trace_writer *writer);

struct error *trace_writer_begin_run(struct trace_writer *writer, const struct run *run);

/* Ignores the members that "a reader sets", but for @segment: see struct handle. */
struct error *trace_writer_add(struct trace_writer *writer, const struct event *event);

/* Ends the chunk, so that all events so far are readable. A thread writes it a moment later. */
struct error *trace_writer_flush(struct trace_writer *writer);

/* Ends the segment, waits until the chunk sink has had all of it, and goes on with @chunks. */
struct error *trace_writer_redirect(struct trace_writer *writer, struct chunk_sink *chunks);

/* Of @totals, takes what the events do not tell, and fills in the counts. */
struct error *trace_writer_end_run(struct trace_writer *writer, struct run_totals *totals);

uint64_t trace_writer_bytes(const struct trace_writer *writer);

/* The CPU time of the thread that compresses and writes; 0 without one. */
uint64_t trace_writer_thread_time(const struct trace_writer *writer);

/* The same writer as a sink. */
struct event_sink *trace_writer_sink(struct trace_writer *writer);
