/*
 * Asks the system for what no record has told: the name of a thread, the mappings of a process.
 * The answers are private to the tracker, and no record of them is written.
 */
#pragma once

#include "format/resolve/preview.h"

struct lookups {
	/* Set by the caller; the rest starts zeroed. */
	const struct origin *origin;
	uint32_t wanted; /* what to look up at first need: RUN_SYNTH_* bits */
	struct tasks *tasks;
	const struct previews *previews;
	struct binaries *binaries;

	uint64_t next_sweep;
};

/* tasks_get(), and the thread's name if that is wanted. */
struct thread *lookup_thread(struct lookups *lookups, int32_t pid, int32_t tid, uint64_t time);

/* The same for a second task, which may lie outside the target and so have no records at all. */
struct thread *lookup_peer(struct lookups *lookups, const struct raw_peer *peer, uint64_t time);

/* Fills in the mappings of @process, if they are wanted and not known. */
void lookup_mappings(struct lookups *lookups, struct process *process);

/* The same, and reads them again if task records were lost since they were known. */
void lookup_before_walk(struct lookups *lookups, struct thread *thread);

/* Ends the threads that are gone, which would stay for ever if their EXIT never comes. */
void lookup_exits(struct lookups *lookups);
