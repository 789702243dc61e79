/* Writes the events of a reader as a perf.data. */
#pragma once

#include "format/base/output.h"
#include "format/model/event.h"

struct perf_writer_options {
	/* The caller drains it. A file that is empty so far gets file mode, all else pipe mode. */
	struct output *output;
	/* Where stand-ins may be written for code that perf cannot open: absolute, or NULL. */
	const char *folder;
	struct warner warner; /* is told at the end what the format could not hold */
};

struct perf_writer;

/* What @options points to must outlive the writer. */
struct perf_writer *perf_writer_create(const struct perf_writer_options *options);
void perf_writer_destroy(struct perf_writer *writer);

/* Takes every event, those around a run too. */
struct error *perf_writer_add(struct perf_writer *writer, const struct event *event);

/* Lets perf process all that has been added, without waiting for more. */
void perf_writer_flush(struct perf_writer *writer);

struct error *perf_writer_finish(struct perf_writer *writer);
