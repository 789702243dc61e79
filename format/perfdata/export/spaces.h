/*
 * Takes frames back to addresses. It follows the mappings of each process, and tells perf of one
 * when a frame first needs it. Code whose mapping the trace lacks is given a made-up address.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/defs.h"
#include "format/perfdata/export/emit.h"

/* Something that perf is told is mapped. */
struct perf_object {
	uint32_t number; /* 1, 2, 3, ... */
	const char *path;
	struct bytes build_id; /* at most PERF_BUILD_ID_ROOM; may be empty */
	bool anonymous;	       /* its offsets are addresses */
};

struct perf_spaces {
	struct perf_emitter *emitter; /* set by the caller; its task is the one meant below */
	struct map by_pid;
};

void perf_spaces_map(struct perf_spaces *spaces, const struct perf_object *object, uint64_t start,
		     uint64_t size, uint64_t offset);

/* The process is new: a copy of @parent, or empty if there is none. An exec makes it new too. */
void perf_spaces_begin(struct perf_spaces *spaces, int32_t parent);

/* Its first thread has ended. */
void perf_spaces_end(struct perf_spaces *spaces);

/* An address that perf will take for @offset in @object. */
uint64_t perf_spaces_address(struct perf_spaces *spaces, const struct perf_object *object,
			     uint64_t offset);

/* Forgets all processes, and stays usable. */
void perf_spaces_deinit(struct perf_spaces *spaces);
