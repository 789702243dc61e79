#include "format/perfdata/records.h"

#include "format/base/buf.h"
#include "format/base/prefetch.h"

#define TRACING_DATA_MAX_SIZE (256 * MiB)

/* Unused stack dumps, the most that real files pack, come to under 2000 to 1. */
#define EXPANSION_MAX 8192

#define PREFETCH_DISTANCE (2 * KiB)

static struct cursor body_of(const struct perf_record *record)
{
	struct cursor in = cursor_over(record->bytes);

	cursor_take(&in, PERF_RECORD_HEADER_SIZE);
	return in;
}

/* The offset of the first byte that is not yet taken. */
static uint64_t position(const struct perf_records *records)
{
	return records->file->offset - perf_window_bytes(&records->plain).size;
}

static void give_up(struct perf_records *records, uint64_t offset, const char *cause)
{
	const struct perf_file *file = records->file;
	uint64_t end = file->piped ? file->offset : MIN(file->data_end, file->size);

	perf_found_end(file->findings, offset, end > offset ? end - offset : 0, cause);
	records->ended = true;
}

/* The input has no more to give. @inside tells that a record was begun. */
static void reach_end(struct perf_records *records, bool inside)
{
	const struct perf_file *file = records->file;
	const char *cause = NULL;

	inside |= perf_window_bytes(&records->plain).size ||
		  perf_window_bytes(&records->unpacked).size;
	if (file->unfinished)
		cause = "perf record did not finish this file, so it has no event names or build-ids";
	else if (!file->piped && file->offset < file->data_end)
		cause = "the file is cut short, and has lost its event names and build-ids too";
	else if (inside)
		cause = "the data is cut short inside a record";
	if (cause)
		perf_found_end(file->findings, position(records), 0, cause);
	records->ended = true;
}

static struct error *read_more(struct perf_records *records, size_t *count)
{
	struct perf_window *window = &records->plain;
	size_t room = perf_window_make_room(window, records->pool);

	window->block->origin.offset = records->file->offset - window->end;
	if (perf_file_is_idle(records->file))
		TRY(records->idle(records->idle_context));
	TRY(perf_file_read(records->file, window->block->data + window->end, room, count));
	window->end += *count;
	return NULL;
}

/* Takes @size bytes that follow a record, into @out unless that is NULL. */
static struct error *take_payload(struct perf_records *records, uint64_t size, struct buf *out)
{
	for (size_t count = 1; count;) {
		struct bytes held = perf_window_bytes(&records->plain);
		size_t step = MIN(held.size, size);

		if (out)
			buf_put(out, held.data, step);
		records->plain.at += step;
		size -= step;
		if (!size)
			return NULL;
		TRY(read_more(records, &count));
	}
	reach_end(records, true);
	return NULL;
}

static struct error *take_tracing_data(struct perf_records *records, uint64_t size)
{
	uint64_t offset = position(records);
	AUTO_BUF struct buf payload = { 0 };

	if (size > TRACING_DATA_MAX_SIZE) {
		give_up(records, offset, "the tracing data is larger than the limit of 256 MiB");
		return NULL;
	}
	TRY(take_payload(records, size, &payload));

	struct cursor in = cursor_over(buf_bytes(&payload));

	perf_meta_add_feature(records->file->meta, &in, FEATURE_TRACING_DATA);
	if (!cursor_ok(&in) && !records->ended)
		perf_found_damage(records->file->findings, offset, size, in.problem);
	return NULL;
}

static void begin_unpacking(struct perf_records *records, const struct perf_record *record)
{
	struct cursor in = body_of(record);
	struct bytes packed = record->type == TOOL_COMPRESSED ? cursor_rest(&in) :
								cursor_take(&in, cursor_u64(&in));

	records->zstd = records->zstd ?: ZSTD_createDCtx();
	if (!records->zstd)
		mem_exhausted();
	records->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
	records->packed_origin = perf_record_origin(record->bytes);
	records->unpacking = true;
	if (!cursor_ok(&in))
		give_up(records, records->packed_origin.offset, in.problem);
}

static void unpack_more(struct perf_records *records)
{
	struct perf_window *window = &records->unpacked;
	size_t room = perf_window_make_room(window, records->pool);
	struct perf_block *block = window->block;
	struct perf_section from = records->packed_origin;
	ZSTD_outBuffer out = { block->data + window->end, room, 0 };
	size_t result = ZSTD_decompressStream(records->zstd, &out, &records->packed);

	if (!block->unpacked)
		block->origin.offset = from.offset;
	block->origin.size = from.offset + from.size - block->origin.offset;
	block->unpacked = true;
	window->end += out.pos;
	records->unpacked_size += out.pos;
	records->unpacking = out.pos == room || records->packed.pos < records->packed.size;
	if (ZSTD_isError(result))
		give_up(records, from.offset, "a compressed record cannot be unpacked");
	else if (records->unpacked_size / EXPANSION_MAX > from.offset + from.size)
		give_up(records, from.offset, "the data unpacks to over 8192 times its size");
}

static bool is_simpleperf(uint32_t type)
{
	return type >= TOOL_SIMPLEPERF && type <= TOOL_SIMPLEPERF + UINT8_MAX;
}

/* Takes the next record out of @window if all of it is there. */
static bool take_record(struct perf_records *records, struct perf_window *window,
			struct perf_record *record)
{
	struct bytes held = perf_window_bytes(window);

	if (held.size < PERF_RECORD_HEADER_SIZE)
		return false;
	*record = perf_record_at(held.data);
	if (unlikely(record->bytes.size < PERF_RECORD_HEADER_SIZE || !record->type ||
		     (record->type > UINT8_MAX && !is_simpleperf(record->type)))) {
		give_up(records,
			window == &records->plain ? position(records) :
						    records->packed_origin.offset,
			"a record's header is damaged, and the format has no way to find the next");
		return false;
	}
	if (record->bytes.size > held.size)
		return false;
	window->at += record->bytes.size;
	/* Each header leads to the next, so without this they would be fetched one at a time. */
	prefetch_range(held.data + PREFETCH_DISTANCE, MIN(record->bytes.size, PREFETCH_DISTANCE));
	return true;
}

/* Deals with a record that only wraps or announces other bytes. Sets @taken if it is one. */
static struct error *take_wrapper(struct perf_records *records, const struct perf_record *record,
				  bool *taken)
{
	struct cursor in = body_of(record);

	*taken = true;
	if (record->type == TOOL_COMPRESSED || record->type == TOOL_COMPRESSED2) {
		begin_unpacking(records, record);
		return NULL;
	}
	if (record->type == TOOL_TRACING_DATA)
		return take_tracing_data(records, cursor_u32(&in));
	*taken = record->type == TOOL_AUXTRACE || is_simpleperf(record->type);
	if (!*taken)
		return NULL;
	records->file->findings->skipped++;
	return take_payload(records,
			    record->type == TOOL_AUXTRACE ? cursor_u64(&in) :
							    (uint64_t)record->misc << 16,
			    NULL);
}

struct error *perf_records_next(struct perf_records *records, struct perf_record *record)
{
	while (!records->ended) {
		if (take_record(records, &records->unpacked, record))
			return NULL;
		if (records->ended)
			break;
		if (records->unpacking) {
			unpack_more(records);
		} else if (take_record(records, &records->plain, record)) {
			bool taken = false;

			if (record->type >= TOOL_FIRST)
				TRY(take_wrapper(records, record, &taken));
			if (!taken)
				return NULL;
		} else if (!records->ended) {
			size_t count;

			TRY(read_more(records, &count));
			if (!count)
				reach_end(records, false);
		}
	}
	*record = (struct perf_record){ 0 };
	return NULL;
}

void perf_records_deinit(struct perf_records *records)
{
	perf_block_release(records->pool, records->plain.block);
	perf_block_release(records->pool, records->unpacked.block);
	ZSTD_freeDCtx(records->zstd);
}
