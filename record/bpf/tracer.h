/*
 * A BPF object that was built on bpf/output.h, with its target filter and its rings.
 *
 * A capture's open() calls tracer_open(), adjusts the object, and calls tracer_load(). Its start()
 * attaches its own programs and calls tracer_start(). Main thread only, but for the callbacks.
 */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/shared.h"
#include "record/capture.h"

struct tracer_spec {
	const char *what; /* completes "cannot record ...": "syscalls" */
	struct bytes object;
	uint32_t kinds;	       /* record_header.kind is below this; at most 65536 */
	uint32_t record_bytes; /* the most that is built in a scratch slot, header included */
	uint32_t ring_bytes;   /* for each ring, unless -m says otherwise; a power of two */
	bool lanes;	       /* the object was built on bpf/lane.h */

	void *owner;
	/*
	 * Drain thread, for every record and every loss. A loss that belongs to no kind in
	 * particular is charged to kind 0. NULL is for records that are not events, and never
	 * count.
	 */
	const struct schema *(*schema)(void *owner, uint32_t kind);
	/*
	 * Worker thread. @raw is a RAW_MEASURED with its time, task, cpu, cgroup, schema and stack,
	 * and a period of 1. @record runs from the header to the end of what the program added.
	 */
	void (*decode)(void *owner, struct bytes record, struct raw_event *raw);
};

struct tracer;

struct error *tracer_open(const struct tracer_spec *spec, const struct capture_context *context,
			  struct tracer **tracer);

/* In any state, once the pipeline is gone. Accepts NULL. */
void tracer_destroy(struct tracer *tracer);

struct bpf_object *tracer_object(const struct tracer *tracer);

/* These must exist. */
struct bpf_map *tracer_map(const struct tracer *tracer, const char *name);
struct bpf_program *tracer_program(const struct tracer *tracer, const char *name);

/* Before loading: sets the whole of a section of constants, such as ".rodata.sdt". */
struct error *tracer_set_constants(struct tracer *tracer, const char *section, struct bytes value);

/* Loads the programs and adds a feed for each ring. */
struct error *tracer_load(struct tracer *tracer, struct feeds *feeds);

/* Attaches a program to what its section names, until tracer_stop(). */
struct error *tracer_attach(struct tracer *tracer, const char *program);

/* Runs an attached iterator over all tasks. Returns 0 or an errno. Any thread. */
MUST_CHECK int tracer_iterate(const struct bpf_link *link);

/* Marks the target's tasks. Until then, and after tracer_stop(), the filter passes nothing. */
struct error *tracer_start(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

/* "cannot record WHAT: ...", with the real cause of @errnum where that can be found out. */
RETURNS_ERROR struct error *tracer_error(const struct tracer *tracer, int errnum, const char *step);
