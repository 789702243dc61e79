/* What a BPF capture tells the tracer of itself. */
#pragma once

#include "record/bpf/skeleton.h"
#include "record/capture.h"

struct client_spec {
	const char *what;      /* completes "cannot record ...": "syscalls" */
	uint32_t kinds;	       /* record_header.kind is below this; at most 65536 */
	uint32_t least_bytes;  /* the smallest record, header included */
	uint32_t record_bytes; /* the most that is built in a scratch slot, header included */
	uint32_t ring_bytes; /* the least for each ring, unless -m says otherwise; a power of two */
	bool needs_stacks;   /* even without -g */
	struct bpf_map *
		*lanes; /* where the skeleton has the map of bpf/lane.h. One client at most. */

	void *owner;
	/* After loading: fills maps and attaches programs. The filter still passes nothing. */
	struct error *(*attach)(void *owner);
	/*
	 * The self-test, on a thread whose verdict is MARK_SELF_TEST: does something that makes the
	 * programs write a record, which is then dropped. If none arrives, the recording is
	 * refused. Returns false if there is no way to try.
	 */
	bool (*provoke)(void *owner);
	/*
	 * Drain thread, for every record and every loss. A loss that belongs to no kind in
	 * particular is charged to kind 0. NULL is for records that are not events, and never
	 * count.
	 */
	const struct schema *(*schema)(void *owner, uint32_t kind);
	/*
	 * Worker thread. @raw is a RAW_MEASURED with its time, task, cpu, cgroup, schema and stack,
	 * and a period of 1. @record runs from the header to the end of what the program added. It
	 * has @least_bytes and a valid kind; any other size or index in it has to be checked.
	 */
	void (*decode)(void *owner, struct bytes record, struct raw_event *raw);
};

struct client {
	struct client_spec spec;
	struct skeleton bpf;

	struct tracer_losses *losses;	/* shared with the programs */
	struct tracer_losses *reported; /* the drain thread's: what it has passed on of those */
};

struct clients {
	struct client *items;
	size_t count, capacity;
};
