/* Random traces, with every kind of event, and the text that a faithful reading of them gives. */
#pragma once

#include "format/base/buf.h"
#include "format/container/writer.h"
#include "format/input/reader.h"

struct story {
	struct buf trace;
	struct strings lines;	  /* one for each event */
	VEC(size_t) chunk_ends;	  /* where in @trace each write ended ... */
	VEC(size_t) chunk_events; /* ... and how many events had been written by then */
};

/* Appends a run of @events events. @options.fd is ignored. */
void story_add_run(struct story *story, uint64_t seed, size_t events,
		   struct writer_options options);
void story_deinit(struct story *story);

/* All that a writer stores of @event, as a line for the caller to free. */
char *story_line(const struct event *event);

struct reading {
	struct error *error;
	struct strings lines;
	size_t runs, damage;
	size_t plain_samples; /* the events that came by segment_next_samples() */
	uint64_t skipped, lost;
	char first_cause[128];
};

/* Reads @trace with trace_reader_next(), or with trace_reader_scan() if @threads is not 0. */
struct reading story_read(struct bytes trace, unsigned threads, const char *time_filter);
void reading_deinit(struct reading *reading);
