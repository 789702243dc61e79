/*
 * From the kernel's buffers to the writer, on two threads.
 *
 * The drain thread only copies, so that the buffers never wait for a symbol table or a disk. The
 * worker orders the copies, resolves them and writes. The queue between them has a fixed budget:
 * as it fills, stacks are shortened, then events are dropped, and last of all task records.
 *
 * The functions here are for the main thread.
 */
#pragma once

#include "format/resolve/resolver.h"
#include "record/feed.h"
#include "record/snapshot.h"

/* These are the worker's from pipeline_release() until pipeline_finish() returns. */
struct pipeline_sink {
	struct resolver *resolver;
	struct trace_writer *writer;
	struct snapshot *snapshot; /* goes first, at @start_time; may be NULL */
	uint64_t start_time;
};

struct pipeline;

/* Starts both threads. Records queue up until there is a sink. */
struct error *pipeline_start(const struct feeds *feeds, struct pipeline **result);
void pipeline_release(struct pipeline *pipeline, const struct pipeline_sink *sink);

/* The captures have stopped, at @end_time: drain a last time, and write what is left. */
void pipeline_stop(struct pipeline *pipeline, uint64_t end_time);

/* Readable once the worker is done. Before pipeline_stop(), that means it has failed. */
int pipeline_done_fd(const struct pipeline *pipeline);

/* Stops it if need be, waits for the threads and frees it. Returns the worker's failure. */
struct error *pipeline_finish(struct pipeline *pipeline);
