/* Appends the records of a perf.data to a buffer. */
#pragma once

#include "format/base/buf.h"
#include "format/perfdata/layout.h"

/* What every event's samples begin with, and what makes up the trailer of the other records. */
#define PERF_EMIT_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct perf_emitter {
	struct buf *out; /* its owner may drain it between records */
	uint64_t size;	 /* of all that has been emitted */
	size_t start;	 /* of the open record, in @out */

	/* Whom and when the next kernel records are about. */
	int32_t pid, tid, cpu;
	uint64_t time;

	/* There are no rounds, so perf sorts all records by their time before it reads any. */
	bool sorted_whole;
	/* perf sched timehist ignores MMAP2 records, so each is preceded by a plain MMAP. */
	bool for_perf_sched;
};

/* The body is appended to the result. One record is open at a time. */
struct buf *perf_emit_begin(struct perf_emitter *emitter, uint32_t type, uint16_t misc);

/* Pads the record, which must fit in PERF_RECORD_MAX_SIZE. */
void perf_emit_end(struct perf_emitter *emitter);

/* The same for a kernel record other than a sample, with a trailer for the event @id. */
void perf_emit_end_with_trailer(struct perf_emitter *emitter, uint64_t id);

/*
 * The same for a record that holds at all times. Where perf sorts the whole, an older event may yet
 * need it, so it gets the time 0, which perf takes at once.
 */
void perf_emit_end_timeless(struct perf_emitter *emitter);

/* Bytes that are no record. */
void perf_emit_bytes(struct perf_emitter *emitter, struct bytes bytes);

/* The pid and the tid. */
void perf_emit_task(struct perf_emitter *emitter);

/* @text, cut to the length of a path, and from one to eight NULs to make whole words of it. */
void perf_put_text(struct buf *out, const char *text);

static inline size_t perf_padding(size_t size)
{
	return -size & 7;
}
