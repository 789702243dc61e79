#include "format/input/sequence.h"

#include "format/input/lookahead.h"
#include "format/perfdata/import.h"

static struct error *open_next(struct sequence *sequence)
{
	const struct reader_options *options = sequence->options;
	uint32_t index = sequence->next_input++;

	TRY(input_open(&sequence->input, options, index));
	sequence->open = true;
	sequence->import_step = STEP_INPUT_END;
	sequence->walker = (struct chunk_walker){
		.stream = { .fd = sequence->input.fd,
			    .name = sequence->input.name,
			    .skim = sequence->skim,
			    .idle = sequence->announce_idle ? options->idle : NULL,
			    .idle_context = options->idle_context },
		.summary = &sequence->summary,
		.filter = &options->filter,
		.input = index,
	};
	buf_put(&sequence->walker.stream.window, sequence->input.start.data,
		sequence->input.start.size);
	return NULL;
}

struct error *sequence_close_input(struct sequence *sequence)
{
	if (!sequence->open)
		return NULL;
	sequence->open = false;

	bool whole = sequence->walker.stream.ended;

	event_batch_destroy(take(sequence->batch));
	chunk_walker_deinit(&sequence->walker);
	return input_close(&sequence->input, whole, &sequence->summary);
}

static enum step begin_imported_run(struct sequence *sequence)
{
	struct run *run = perf_import_take_run(sequence->input.import);

	if (!run)
		return STEP_INPUT_END;
	vec_push(&sequence->summary.runs, run);
	run->number = sequence->summary.runs.count;
	run->input = sequence->input.index;
	run->input_name = sequence->input.name;
	run->major = FORMAT_MAJOR;
	run->minor = FORMAT_MINOR;
	run->totals.end_time = run->start_time;
	sequence->walker.run = run;
	return STEP_RUN_BEGIN;
}

/* An import has one run, and each of its batches is a segment. */
static enum step next_imported(struct sequence *sequence)
{
	const struct chunk_stream *stream = &sequence->walker.stream;
	struct perf_import *import = sequence->input.import;
	struct run *run = sequence->walker.run;

	event_batch_destroy(take(sequence->batch));
	if (sequence->import_step == STEP_DATA)
		return STEP_SEGMENT_END;
	if (sequence->import_step == STEP_RUN_END)
		return STEP_INPUT_END;
	if (stream->idle && perf_import_is_idle(import))
		stream->idle(stream->idle_context);
	if (!run)
		return begin_imported_run(sequence);
	sequence->batch = perf_import_take_batch(import);
	if (sequence->batch) {
		sequence->summary.counts.segments++;
		return STEP_DATA;
	}
	run->ended = perf_import_totals(import, &run->totals);
	return STEP_RUN_END;
}

static struct error *next_of_input(struct sequence *sequence, enum step *step)
{
	if (!sequence->input.import) {
		TRY(chunk_walker_next(&sequence->walker, step));
		if (*step == STEP_RUN_END)
			lookahead_end_run(sequence);
		return *step == STEP_DATA ? lookahead_find_names(sequence) : NULL;
	}
	*step = sequence->import_step = next_imported(sequence);
	sequence->walker.stream.ended = *step == STEP_INPUT_END;
	return NULL;
}

void sequence_feed(struct sequence *sequence, struct segment *segment)
{
	if (sequence->batch)
		segment_add_batch(segment, take(sequence->batch));
	else
		segment_add_chunk(segment, &sequence->walker.chunk);
}

/* Supplies what --time needs to know of a run, before any of its segments is looked at. */
static struct error *place_window(struct sequence *sequence, struct run *run)
{
	const struct time_window *window = &sequence->options->filter.time;

	if (run->number <= sequence->run_ends.count)
		run->known_end = sequence->run_ends.items[run->number - 1];
	else if (time_window_uses(window, TIME_BEFORE_END))
		return error_new(
			"%s gained a run while it was read, so --time cannot count from its end",
			run->input_name);
	if (!run->wall_time &&
	    (time_window_uses(window, TIME_DATE) || time_window_uses(window, TIME_OF_DAY)))
		return error_new(
			"%s does not say what the wall clock showed; give --time in seconds, or record a perf.data with -k mono",
			run->input_name);
	return NULL;
}

struct error *sequence_next(struct sequence *sequence, enum step *step)
{
	for (*step = STEP_INPUT_END; *step == STEP_INPUT_END;) {
		if (!sequence->open && sequence->next_input == sequence->options->paths.count)
			break;
		if (!sequence->open)
			TRY(open_next(sequence));

		struct error *error = next_of_input(sequence, step);

		/* If the input itself has failed, that explains whatever the walker saw. */
		if (error || *step == STEP_INPUT_END)
			TRY(error_first(sequence_close_input(sequence), error));
	}
	return *step == STEP_RUN_BEGIN ? place_window(sequence, sequence->walker.run) : NULL;
}

void sequence_deinit(struct sequence *sequence)
{
	error_free(sequence_close_input(sequence));
	lookahead_deinit(sequence);
	vec_deinit(&sequence->run_ends);
	trace_summary_deinit(&sequence->summary);
}
