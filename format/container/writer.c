#include "format/container/writer.h"

#include "format/container/latenames.h"
#include "format/container/packer.h"
#include "format/container/runinfo.h"

/*
 * Every segment defines its symbols and stacks again, so larger ones make a smaller trace. Smaller
 * ones lose less to damage, and share out better among a reader's threads.
 */
#define SEGMENT_SIZE (1 * MiB)
#define SEGMENT_AGE (10 * NSEC_PER_SEC)
/* Code has an allowance of its own, or a segment of a large program would hold little else. */
#define SEGMENT_CODE_SIZE (4 * MiB)

struct trace_writer {
	struct event_sink sink;
	struct writer_options options;
	struct encoder encoder;
	struct packer *packer;
	uint64_t source_segment; /* of the last event: the scope of the ids of its handles */

	struct run *run;
	struct buf run_info;
	struct run_totals totals;
	uint32_t sequence, segment;

	bool in_segment;
	size_t segment_size; /* of the chunks written so far, before compression */
	uint64_t segment_time;
};

struct trace_writer *trace_writer_create(const struct writer_options *options)
{
	struct trace_writer *writer = mem_new(struct trace_writer);

	writer->options = *options;
	writer->options.segment_size = MIN(options->segment_size ?: SEGMENT_SIZE, 4 * MiB);
	writer->options.chunk_size = MIN(options->chunk_size ?: WRITER_CHUNK_SIZE, 1 * MiB);
	writer->packer = packer_create(&writer->options);
	return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	packer_destroy(writer->packer);
	encoder_deinit(&writer->encoder);
	buf_deinit(&writer->run_info);
	run_destroy(writer->run);
	free(writer);
}

static void number_chunk(struct trace_writer *writer, struct chunk_header *header)
{
	header->major = FORMAT_MAJOR;
	header->minor = FORMAT_MINOR;
	header->run = writer->run->id;
	header->sequence = writer->sequence++;
	header->segment =
		header->kind == CHUNK_END || header->kind == CHUNK_NAMES ? 0 : writer->segment;
}

static void send_plain(struct trace_writer *writer, enum chunk_kind kind, struct bytes body)
{
	struct chunk_header header = { .kind = kind };

	number_chunk(writer, &header);
	packer_add_plain(writer->packer, &header, body);
}

static struct error *wait_until_written(struct trace_writer *writer)
{
	packer_wait(writer->packer);
	return packer_status(writer->packer);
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
	send_plain(writer, CHUNK_RUN, buf_bytes(&writer->run_info));
	return wait_until_written(writer);
}

struct error *trace_writer_flush(struct trace_writer *writer)
{
	AUTO_BUF struct buf body = { 0 };
	struct chunk_header header;
	size_t ends[BODY_PARTS];

	if (!writer->encoder.header.events)
		return packer_status(writer->packer);
	buf_room(&body, encoder_size(&writer->encoder) + KiB);
	encoder_take(&writer->encoder, &body, &header, ends);
	if (body.size > CHUNK_MAX_RAW)
		return error_new("cannot store an event whose names take more than 8 MiB");
	header.kind = CHUNK_DATA;
	if (!writer->segment_size) {
		header.flags |= CHUNK_FIRST;
		send_plain(writer, CHUNK_SEGMENT, buf_bytes(&writer->run_info));
	}
	writer->segment_size += CHUNK_HEADER_SIZE + body.size;
	number_chunk(writer, &header);
	packer_add_data(writer->packer, &header, &body, ends);
	return packer_status(writer->packer);
}

struct error *trace_writer_redirect(struct trace_writer *writer, struct chunk_sink *chunks)
{
	struct error *error = trace_writer_flush(writer);

	writer->in_segment = false;
	packer_redirect(writer->packer, chunks);
	return error_first(error, packer_status(writer->packer));
}

static struct error *begin_segment(struct trace_writer *writer, uint64_t time)
{
	TRY(trace_writer_flush(writer));
	encoder_reset(&writer->encoder);
	writer->in_segment = true;
	writer->segment++;
	writer->segment_size = 0;
	writer->segment_time = time;
	return NULL;
}

static bool segment_is_full(const struct trace_writer *writer, size_t chunk_size)
{
	const size_t code_size = writer->encoder.dictionary.code_size;

	return writer->segment_size + chunk_size >= writer->options.segment_size + code_size ||
	       code_size >= SEGMENT_CODE_SIZE;
}

struct error *trace_writer_add(struct trace_writer *writer, const struct event *event)
{
	size_t size = encoder_size(&writer->encoder);

	TRY(packer_status(writer->packer));
	if (unlikely(event->segment != writer->source_segment)) {
		dictionary_forget_handles(&writer->encoder.dictionary);
		writer->source_segment = event->segment;
	}
	if (!writer->in_segment || segment_is_full(writer, size) ||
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
	run_totals_adopt_counts(totals, &writer->totals);
	TRY(trace_writer_flush(writer));

	AUTO_BUF struct buf body = { 0 };

	totals_encode(&body, totals);
	send_plain(writer, CHUNK_END, buf_bytes(&body));
	return wait_until_written(writer);
}

uint64_t trace_writer_bytes(const struct trace_writer *writer)
{
	return packer_bytes(writer->packer);
}

uint64_t trace_writer_thread_time(const struct trace_writer *writer)
{
	return packer_cpu_time(writer->packer);
}

static struct trace_writer *writer_of(struct event_sink *sink)
{
	return container_of(sink, struct trace_writer, sink);
}

static struct error *sink_begin_run(struct event_sink *sink, const struct run *run)
{
	return trace_writer_begin_run(writer_of(sink), run);
}

static struct error *sink_add(struct event_sink *sink, const struct event *event)
{
	return trace_writer_add(writer_of(sink), event);
}

static struct error *sink_flush(struct event_sink *sink)
{
	return trace_writer_flush(writer_of(sink));
}

static struct error *sink_end_run(struct event_sink *sink, struct run_totals *totals)
{
	return trace_writer_end_run(writer_of(sink), totals);
}

/* A reader looks for names only after the frames that they are for, so those go first. */
static struct error *sink_add_names(struct event_sink *sink, const struct late_name *names,
				    size_t count)
{
	struct trace_writer *writer = writer_of(sink);
	AUTO_BUF struct buf body = { 0 };

	TRY(trace_writer_flush(writer));
	for (size_t done = 0; done < count; body.size = 0) {
		done += late_names_encode(&body, names + done, count - done);
		send_plain(writer, CHUNK_NAMES, buf_bytes(&body));
	}
	return packer_status(writer->packer);
}

struct event_sink *trace_writer_sink(struct trace_writer *writer)
{
	static const struct event_sink_ops ops = { .begin_run = sink_begin_run,
						   .add = sink_add,
						   .flush = sink_flush,
						   .end_run = sink_end_run,
						   .add_names = sink_add_names };

	writer->sink.ops = &ops;
	return &writer->sink;
}
