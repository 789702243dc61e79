/*
 * A JIT compiler's jit-PID.dump, as Linux's tools/perf/Documentation/jitdump-specification.txt
 * describes it. Unlike a perf map it says when each function came, and which lines it has.
 */
#pragma once

#include "format/base/buf.h"
#include "format/symbols/jitmap.h"

#define JITDUMP_MAX_LINES (1 << 24)
/* Of a larger record, which is mostly code, only this much is looked at. */
#define JITDUMP_RECORD_READ (256 * KiB)

/* The state between two batches of a dump. All zeroes is its start. */
struct jitdump {
	bool started;
	bool refused;	/* it is no dump, or is damaged; the rest is passed over */
	bool own_clock; /* its times are the processor's ticks */
	bool is_v8;
	uint64_t latest;   /* the time of the last record; 0 if that could not be used */
	size_t line_count; /* so far */

	struct buf lines;   /* the last record of lines, which comes before its function */
	struct map entries; /* from a function's number in the dump to 1 + its index in the map */
};

/* The next part of a dump. */
struct jitdump_batch {
	struct bytes bytes; /* all that there is, or else at least JITDUMP_RECORD_READ */
	uint64_t available; /* how much the file has from their start on */
	/* A record with a time outside @plausible is taken to be from within @written. */
	struct time_span plausible, written;
};

/* Adds the functions in the whole records of @batch to @map. Returns the size of those records. */
uint64_t jitdump_add(struct jitdump *dump, struct jitmap *map, const struct jitdump_batch *batch);

void jitdump_deinit(struct jitdump *dump);

/* The pid in @path, if that is the name of a dump; otherwise 0. */
int32_t jitdump_pid_in(const char *path);
