/*
 * What describes an exported perf.data: its events, their formats and the machine. A pipe is told
 * each thing before it is needed. A file gets it all after its records, and its header last.
 */
#pragma once

#include "format/base/intern.h"
#include "format/model/event.h"
#include "format/perfdata/export/emit.h"

struct perf_catalog_event {
	uint64_t id; /* 1, 2, 3, ... */
	struct perf_event_attr attr;
	const char *name;
	struct bytes format; /* of a tracepoint */
};

struct perf_catalog {
	/* Set by the caller; the rest starts zeroed. */
	struct perf_emitter *emitter;
	bool piped;

	struct run *run; /* the first; the format has room for one machine */
	struct intern keys;
	VEC(struct perf_catalog_event *) events;
	struct map tracepoints; /* the events, by the ID in their format */
	bool formats_told;	/* perf takes tracing data from a pipe only once */
	struct buf build_ids;
	struct arena arena;
};

/* Emits the header, or a placeholder for it. */
void perf_catalog_begin(struct perf_catalog *catalog);

void perf_catalog_add_run(struct perf_catalog *catalog, const struct run *run);

/* The event for one of a source's schemas, declared if it is new. Equal ones are shared. */
const struct perf_catalog_event *perf_catalog_event(struct perf_catalog *catalog,
						    const struct source *source, const char *name,
						    struct bytes detail);

/* For a pipe: emits the formats so far. Tracepoints that come later are only counted. */
void perf_catalog_tell_formats(struct perf_catalog *catalog);

/* Declares a dummy if there is no event yet: no record can be read without one. */
void perf_catalog_ensure_event(struct perf_catalog *catalog);

void perf_catalog_add_build_id(struct perf_catalog *catalog, const char *path, struct bytes id);

/* For a file: emits what follows the records, and appends to @header what belongs at byte 0. */
void perf_catalog_end_file(struct perf_catalog *catalog, struct buf *header);

void perf_catalog_deinit(struct perf_catalog *catalog);
