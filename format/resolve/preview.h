/*
 * Records that have left the kernel but whose turn has not come.
 *
 * They hold their binaries open until then. They also tell which parts of /proc, which shows the
 * present, do not describe the moment of the current event. All zeroes is an empty set.
 */
#pragma once

#include "format/resolve/tasks.h"

/* What a mapping's code comes from: a hold on one of these, or on neither. */
struct backing {
	struct binary *binary;
	struct jit *jit;
	enum sharing with_parent; /* what /proc showed of the mapping at its preview */
};

void backing_release(struct backing *backing);

struct preview {
	enum raw_type type;
	int32_t tid;
	uint64_t time;
	uint64_t start, size; /* of an MMAP */
	struct backing backing;
};

struct previews {
	struct map by_pid;
	struct map parents; /* the pid of the parent of each process that has not called exec */
};

/* Takes over @backing. */
void previews_add(struct previews *previews, const struct raw_event *raw, struct backing backing);

/* Whether @raw was previewed. If so it is removed, and the hold passes to the caller. */
bool previews_take(struct previews *previews, const struct raw_event *raw, struct backing *backing);

/* Whether @pid is yet to map something over @map. */
bool previews_remap(const struct previews *previews, int32_t pid, const struct raw_mmap *map);

/* Whether the thread is yet to get another name. */
bool previews_rename(const struct previews *previews, int32_t pid, int32_t tid);

void previews_deinit(struct previews *previews);
