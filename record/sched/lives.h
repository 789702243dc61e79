/*
 * Adds argv to execs, and statuses to exits. The events themselves are perf's. The programs date
 * each addition just ahead of its event, and it waits here until that comes.
 */
#pragma once

#include "bpf/sched.h"
#include "format/base/buf.h"
#include "format/base/map.h"
#include "format/resolve/raw.h"

/* All zeroes is an empty one. */
struct lives {
	struct map argvs, statuses; /* by tid */
	uint64_t last_exec;	    /* the time of the latest that has passed */
	struct buf argv;	    /* what the last event points to */
};

/* Both take the @raw of a record, and leave RAW_NONE unless the record has to stand by itself. */
void lives_take_argv(struct lives *lives, const struct sched_record *record, size_t size,
		     struct raw_event *raw);
void lives_take_status(struct lives *lives, int32_t status, struct raw_event *raw);

/* As feed.observe. */
void lives_amend(struct lives *lives, struct raw_event *raw);

void lives_deinit(struct lives *lives);
