/*
 * Cuts the data of a perf.data into records. It unpacks the compressed ones, and deals with the
 * two kinds whose payload lies outside their stated size.
 *
 * The format has no sync marker and no checksum, so reading ends at the first broken header.
 */
#pragma once

#include <zstd.h>

#include "format/perfdata/blocks.h"
#include "format/perfdata/file.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct bytes bytes; /* from its header on; NULL at the end */
};

struct perf_records {
	/* Set by the caller; the rest starts zeroed. */
	struct perf_file *file;
	struct perf_pool *pool;
	/* Called before a read that would wait. */
	struct error *(*idle)(void *context);
	void *idle_context;

	struct perf_window plain, unpacked;
	bool ended;

	/* All compressed records together are one zstd stream, which is never terminated. */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	struct perf_section packed_origin;
	bool unpacking; /* @packed may have more to give */
	uint64_t unpacked_size;
};

/* The record is valid until the next call, or for as long as its block is held. */
struct error *perf_records_next(struct perf_records *records, struct perf_record *record);
void perf_records_deinit(struct perf_records *records);

/* The record at @start, which an earlier call has given. */
static inline struct perf_record perf_record_at(const void *start)
{
	struct cursor in = cursor_over(bytes_of(start, PERF_RECORD_HEADER_SIZE));
	struct perf_record record;

	record.type = cursor_u32(&in);
	record.misc = cursor_u16(&in);
	record.bytes = bytes_of(start, cursor_u16(&in));
	return record;
}
