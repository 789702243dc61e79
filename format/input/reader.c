#include "format/input/reader.h"

#include <unistd.h>

#include "format/container/decoder.h"
#include "format/input/sequence.h"

struct trace_reader {
	struct input_files files;
	struct sequence sequence;
	struct segment *segment; /* of trace_reader_next() */
	bool in_segment, ended;
	struct event marker;
};

struct error *trace_reader_open(const struct reader_options *options, struct trace_reader **reader)
{
	*reader = mem_new(struct trace_reader);
	(*reader)->sequence.options = options;
	(*reader)->sequence.summary.baselines = options->baselines;
	(*reader)->sequence.files = &(*reader)->files;

	struct error *error = input_files_list(&(*reader)->files, options);

	if (!error)
		error = sequence_find_run_ends(&(*reader)->sequence);
	if (error)
		trace_reader_close(take(*reader));
	return error;
}

void trace_reader_close(struct trace_reader *reader)
{
	if (!reader)
		return;
	segment_destroy(reader->segment);
	sequence_deinit(&reader->sequence);
	input_files_deinit(&reader->files);
	free(reader);
}

static void take_data(struct trace_reader *reader)
{
	struct sequence *sequence = &reader->sequence;

	if (!reader->segment)
		reader->segment =
			segment_create(&sequence->options->filter, &sequence->options->source);
	if (!reader->in_segment)
		segment_begin(reader->segment, sequence->walker.run, ++sequence->segments);
	reader->in_segment = true;
	sequence_feed(sequence, reader->segment);
}

struct error *trace_reader_next(struct trace_reader *reader, const struct event **event)
{
	struct sequence *sequence = &reader->sequence;

	sequence->announce_idle = true;
	while (!(*event = reader->in_segment ? segment_next(reader->segment) : NULL)) {
		enum step step;

		TRY(sequence_next(sequence, &step));
		if (step == STEP_INPUT_END) {
			if (reader->ended)
				break;
			reader->ended = true;
			return sequence_check_matches(sequence);
		}
		if (step == STEP_DATA) {
			take_data(reader);
		} else if (step == STEP_SEGMENT_END) {
			reader->in_segment = false;
			TRY(segment_settle(reader->segment, &sequence->summary));
		} else {
			reader->marker = (struct event){
				.type = step == STEP_RUN_BEGIN ? EVENT_RUN_BEGIN : EVENT_RUN_END,
				.cpu = -1,
				.run = sequence->walker.run,
				.segment = sequence->segments,
			};
			*event = &reader->marker;
			break;
		}
	}
	return NULL;
}

const struct frame *trace_reader_frame(const struct trace_reader *reader, uint32_t id)
{
	return segment_frame(reader->segment, id);
}

struct error *trace_reader_scan(struct trace_reader *reader, unsigned threads,
				const struct scan_ops *ops, void *context)
{
	TRY(sequence_scan(&reader->sequence, threads, ops, context));
	return sequence_check_matches(&reader->sequence);
}

struct error *trace_reader_skim(struct trace_reader *reader)
{
	struct sequence *sequence = &reader->sequence;
	enum step step;

	sequence->skim = true;
	do {
		TRY(sequence_next(sequence, &step));
		if (step == STEP_RUN_BEGIN && lseek(sequence->input.fd, 0, SEEK_CUR) < 0)
			TRY(sequence_close_input(sequence));
	} while (step != STEP_INPUT_END);
	return NULL;
}

const struct trace_summary *trace_reader_summary(struct trace_reader *reader)
{
	return &reader->sequence.summary;
}
