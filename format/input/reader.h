/*
 * Reads traces: several inputs, one after another, each a file, a folder or a pipe.
 *
 * Damage is not an error. The reader gives all that is intact and lists the rest in its summary.
 * An error means that reading cannot go on: no such file, not a trace, a newer format.
 */
#pragma once

#include "format/base/error.h"
#include "format/container/inliner.h"
#include "format/container/segment.h"
#include "format/container/summary.h"
#include "format/query/filter.h"

/* Whether to wait for the end of a pipe, where names for the frames of JIT code may yet come. */
enum patience {
	WAIT_ALWAYS,
	WAIT_IF_EXPECTED, /* if the recorder thinks that likely */
	WAIT_NEVER,
};

/* All that it points to must outlive the reader. */
struct reader_options {
	struct strings paths; /* files and folders; "-" is standard input */
	uint32_t baselines;   /* so many of the first are compared with the rest, and not joined */
	VEC(int) spools; /* by the same index, if there are any: a copy to read instead, or -1 */
	struct filter filter;
	struct source_request source;
	char *symfs; /* where the binaries of a perf.data are; may be NULL */
	struct warner warner;
	/* Called by trace_reader_next() before it waits for a pipe: the moment to flush output. */
	void (*idle)(void *context);
	void *idle_context;
	enum patience patience;
	const _Atomic bool *cancelled; /* once another thread sets it, reading fails; may be NULL */
	/* Optional, any thread: is told of a long read now and then, and with NULL of its end. */
	void (*progress)(const char *text);
};

/* Copies each pipe among the inputs to $TMPDIR, so that several readers can read it in turn. */
struct error *reader_options_spool(struct reader_options *options);

/* Whether a second reader could read the inputs without that. */
bool reader_options_can_reread(const struct reader_options *options);

struct trace_reader;

/* Checks that every input exists; each is opened when its turn comes. */
struct error *trace_reader_open(const struct reader_options *options, struct trace_reader **reader);
void trace_reader_close(struct trace_reader *reader);

/*
 * Use one of the next three functions on a reader.
 *
 * Gives the next event in recorded order, or NULL at the end. The event is valid until the next
 * call, its definitions until @segment changes, and its run until the reader is closed.
 */
struct error *trace_reader_next(struct trace_reader *reader, const struct event **event);

/* A frame of the last event's segment, by its id; NULL if that is not defined so far. */
const struct frame *trace_reader_frame(const struct trace_reader *reader, uint32_t id);

/* A segment holds a slot from its consume() to its commit(). */
#define SCAN_SLOTS(threads) (2 * (threads)-1)

struct scan_ops {
	/*
	 * Called for each segment, from several threads at once. It pulls the events with
	 * segment_next(). @slot is below SCAN_SLOTS(), and never in use twice at once.
	 */
	void (*consume)(void *context, unsigned slot, struct segment *segment);
	/*
	 * Optional. Follows consume() on any thread, but one call at a time and in the order of
	 * the trace. The segment's definitions are still valid, but not the data of its events.
	 */
	void (*commit)(void *context, unsigned slot, struct segment *segment);
};

/* Reads everything, with @threads threads, the caller's among them. */
struct error *trace_reader_scan(struct trace_reader *reader, unsigned threads,
				const struct scan_ops *ops, void *context);

/*
 * Fills the summary's runs without decompressing anything or checking the events. In a file it
 * seeks from chunk header to chunk header; in a pipe it stops at the first run's header.
 */
struct error *trace_reader_skim(struct trace_reader *reader);

/* What has been found so far. Valid until the reader is closed. */
const struct trace_summary *trace_reader_summary(struct trace_reader *reader);
