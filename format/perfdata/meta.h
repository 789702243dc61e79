/*
 * All that a perf.data says apart from the kernel's records: its events, the machine, the
 * tracepoint formats and the build-ids. A file has these in sections, a pipe in records.
 */
#pragma once

#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/intern.h"
#include "format/perfdata/layout.h"
#include "format/resolve/raw.h"

#define PERF_MAX_EVENTS 65536

struct perf_file_event {
	struct perf_event_attr attr;
	const char *name; /* NULL if the file gives none */
	/* Set by perf_meta_finish(). No name means no source: a dummy, or declared too late. */
	struct schema schema;
	enum event_type type;
};

struct perf_tracepoint {
	const char *name;
	struct bytes format; /* empty if only the name is known */
};

struct perf_meta {
	struct run *run;
	struct arena arena;
	VEC(struct perf_file_event *) events;
	struct map by_id;	/* of struct perf_file_event */
	struct map tracepoints; /* of struct perf_tracepoint, by config */
	struct intern paths;
	VEC(struct bytes) build_ids; /* by the id of the path */
	struct bytes kernel_id;
	uint64_t wall_time, clock_time; /* one moment on both clocks */
	bool defers;	     /* some event leaves its user call chains to later records */
	const char *refusal; /* why the records cannot be read, or NULL */
};

void perf_meta_init(struct perf_meta *meta);
void perf_meta_deinit(struct perf_meta *meta);

/* What follows fails @in if it is malformed, and keeps what it had read by then. */

/* An attr of @attr_size bytes, and the 64-bit @ids that its records carry. */
void perf_meta_add_event(struct perf_meta *meta, struct cursor *in, uint64_t attr_size,
			 struct bytes ids);

/* A feature's section. Those that kt has no use for are left alone. */
void perf_meta_add_feature(struct perf_meta *meta, struct cursor *in, uint64_t feature);
bool perf_meta_wants_feature(uint64_t feature);

/* One entry of the oldest table of tracepoint names. */
void perf_meta_add_event_type(struct perf_meta *meta, struct cursor *in);

/* The body of one of perf's own records. False if it is none of those that describe the file. */
bool perf_meta_add_record(struct perf_meta *meta, struct cursor *in, uint32_t type, uint16_t misc);

/* Completes the run, and gives each event its schema. */
void perf_meta_finish(struct perf_meta *meta, uint64_t start_time);

/* The part of perf_meta_event_of() for a file with several events. */
struct perf_file_event *perf_meta_find_event(const struct perf_meta *meta, struct bytes record);

/* The event that wrote a kernel record; NULL if there is none, or a sample's id is unknown. */
static inline struct perf_file_event *perf_meta_event_of(const struct perf_meta *meta,
							 struct bytes record)
{
	if (meta->events.count > 1)
		return perf_meta_find_event(meta, record);
	return meta->events.count ? meta->events.items[0] : NULL;
}

/* What the table of build-ids has for a mapping; empty if nothing. */
struct bytes perf_meta_build_id(const struct perf_meta *meta, const struct raw_mmap *map);
