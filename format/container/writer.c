#include "format/container/writer.h"

#include <zstd.h>

#include "format/base/io.h"
#include "format/container/encoder.h"
#include "format/container/runinfo.h"

/*
 * Every segment defines its symbols and stacks again, so larger ones make a smaller trace. Smaller
 * ones lose less to damage, and share out better among a reader's threads.
 */
#define SEGMENT_SIZE (1 * MiB)
#define SEGMENT_AGE (10 * NSEC_PER_SEC)
#define CHUNK_SIZE (256 * KiB)

/* Below this, a part does not repay the entropy tables of a zstd block of its own. */
#define BLOCK_MIN_SIZE 768

struct trace_writer {
	struct writer_options options;
	ZSTD_CCtx *zstd;
	struct encoder encoder;
	struct buf raw, packed, out;
	uint64_t bytes;
	int errnum;

	struct run *run;
	struct buf run_info;
	struct run_totals totals;
	uint32_t sequence, segment;

	bool in_segment;
	size_t segment_size; /* of the chunks written so far */
	uint64_t segment_time;
};

struct trace_writer *trace_writer_create(const struct writer_options *options)
{
	struct trace_writer *writer = mem_new(struct trace_writer);

	writer->options = *options;
	writer->options.segment_size = MIN(options->segment_size ?: SEGMENT_SIZE, 4 * MiB);
	writer->options.chunk_size = MIN(options->chunk_size ?: CHUNK_SIZE, 1 * MiB);
	if (options->level) {
		writer->zstd = ZSTD_createCCtx();
		if (!writer->zstd)
			mem_exhausted();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, options->level);
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	}
	return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	encoder_deinit(&writer->encoder);
	buf_deinit(&writer->raw);
	buf_deinit(&writer->packed);
	buf_deinit(&writer->out);
	buf_deinit(&writer->run_info);
	run_destroy(writer->run);
	free(writer);
}

static struct error *status(const struct trace_writer *writer)
{
	if (!writer->errnum)
		return NULL;
	return error_errno(writer->errnum, "cannot write %s", writer->options.name);
}

static void queue_chunk(struct trace_writer *writer, struct chunk_header header, struct bytes body)
{
	header.major = FORMAT_MAJOR;
	header.minor = FORMAT_MINOR;
	header.run = writer->run->id;
	header.sequence = writer->sequence++;
	header.segment = header.kind == CHUNK_END ? 0 : writer->segment;
	header.raw_size = header.raw_size ?: body.size;
	chunk_encode(&writer->out, &header, body);
}

static struct error *send_chunks(struct trace_writer *writer)
{
	if (!writer->errnum)
		writer->errnum = fd_write_all(writer->options.fd, buf_bytes(&writer->out));
	writer->bytes += writer->errnum ? 0 : writer->out.size;
	writer->out.size = 0;
	return status(writer);
}

struct error *trace_writer_begin_run(struct trace_writer *writer, const struct run *run)
{
	run_destroy(writer->run);
	writer->run = run_clone(run);
	writer->totals = (struct run_totals){ 0 };
	writer->sequence = writer->segment = 0;
	writer->in_segment = false;
	writer->run_info.size = 0;
	run_encode(&writer->run_info, run);
	if (writer->run_info.size > CHUNK_MAX_RAW)
		return error_new("the trace's header would be larger than 8 MiB");
	queue_chunk(writer, (struct chunk_header){ .kind = CHUNK_RUN },
		    buf_bytes(&writer->run_info));
	return send_chunks(writer);
}

/* Continues the segment's zstd frame, so that a flush costs none of its history. */
static struct error *compress(struct trace_writer *writer, const size_t ends[BODY_PARTS])
{
	ZSTD_inBuffer in = { .src = writer->raw.data };

	writer->packed.size = 0;
	for (size_t part = 0; part < BODY_PARTS; part++) {
		size_t next = part + 1 < BODY_PARTS ? ends[part + 1] - ends[part] : SIZE_MAX;

		if (ends[part] == in.pos || MAX(ends[part] - in.pos, next) < BLOCK_MIN_SIZE)
			continue;
		in.size = ends[part];
		for (size_t pending = 1; pending || in.pos < in.size;) {
			size_t room = ZSTD_compressBound(in.size - in.pos) + KiB;
			ZSTD_outBuffer out = { buf_room(&writer->packed, room), room, 0 };

			pending = ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush);
			if (ZSTD_isError(pending))
				return error_new("cannot compress: %s", ZSTD_getErrorName(pending));
			writer->packed.size += out.pos;
		}
	}
	return NULL;
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	struct chunk_header header;
	size_t ends[BODY_PARTS];

	if (!writer->encoder.header.events)
		return status(writer);
	writer->raw.size = 0;
	encoder_take(&writer->encoder, &writer->raw, &header, ends);
	if (writer->raw.size > CHUNK_MAX_RAW)
		return error_new("cannot store an event whose names take more than 8 MiB");
	header.kind = CHUNK_DATA;
	header.raw_size = writer->raw.size;
	if (!writer->segment_size) {
		header.flags |= CHUNK_FIRST;
		queue_chunk(writer, (struct chunk_header){ .kind = CHUNK_SEGMENT },
			    buf_bytes(&writer->run_info));
	}
	if (writer->zstd) {
		header.flags |= CHUNK_ZSTD;
		TRY(compress(writer, ends));
	}
	queue_chunk(writer, header, buf_bytes(writer->zstd ? &writer->packed : &writer->raw));
	writer->segment_size += CHUNK_HEADER_SIZE + MAX(writer->raw.size, writer->packed.size);
	return send_chunks(writer);
}

static struct error *begin_segment(struct trace_writer *writer, uint64_t time)
{
	TRY(trace_writer_flush(writer));
	encoder_reset(&writer->encoder);
	if (writer->zstd)
		ZSTD_CCtx_reset(writer->zstd, ZSTD_reset_session_only);
	writer->in_segment = true;
	writer->segment++;
	writer->segment_size = 0;
	writer->segment_time = time;
	return NULL;
}

struct error *trace_writer_add(struct trace_writer *writer, const struct event *event)
{
	size_t size = encoder_size(&writer->encoder);

	if (unlikely(writer->errnum))
		return status(writer);
	if (!writer->in_segment || writer->segment_size + size >= writer->options.segment_size ||
	    event->time > add_saturating(writer->segment_time, SEGMENT_AGE))
		TRY(begin_segment(writer, event->time));
	else if (size >= writer->options.chunk_size)
		TRY(trace_writer_flush(writer));
	TRY(encoder_add(&writer->encoder, writer->run, event));
	run_totals_count(&writer->totals, event);
	return NULL;
}

struct error *trace_writer_end_run(struct trace_writer *writer, struct run_totals *totals)
{
	totals->events = writer->totals.events;
	totals->lost = writer->totals.lost;
	totals->loss_causes = writer->totals.loss_causes;
	totals->throttles = writer->totals.throttles;
	totals->end_time = MAX(totals->end_time, writer->totals.end_time);
	TRY(trace_writer_flush(writer));
	writer->raw.size = 0;
	totals_encode(&writer->raw, totals);
	queue_chunk(writer, (struct chunk_header){ .kind = CHUNK_END }, buf_bytes(&writer->raw));
	return send_chunks(writer);
}

uint64_t trace_writer_bytes(const struct trace_writer *writer)
{
	return writer->bytes;
}
