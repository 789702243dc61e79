#include "format/input/sequence.h"

#include <inttypes.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/input/lookahead.h"
#include "format/perfdata/import.h"

/* A read that takes less than the first shows no progress. */
#define PROGRESS_DELAY (1 * NSEC_PER_SEC)
#define PROGRESS_INTERVAL (200 * NSEC_PER_MSEC)

static void describe_progress(const struct sequence *sequence, struct buf *out)
{
	const uint64_t done = sequence->progress.done + sequence->walker.stream.offset;
	uint64_t total = 0;
	bool known = true;

	vec_for_each(file, sequence->files) {
		total += file->status.st_size;
		known &= file->status.st_size > 0;
	}
	if (sequence->input.import) {
		buf_printf(out, "converting a perf.data, %" PRIu64 " s",
			   (clock_now() - sequence->progress.began) / NSEC_PER_SEC);
		return;
	}
	buf_puts(out, "read ");
	if (known)
		buf_printf(out, "%.0f%% of ", 100.0 * (double)MIN(done, total) / (double)total);
	text_size(out, known ? total : done);
}

static void tell_progress(struct sequence *sequence)
{
	struct read_progress *progress = &sequence->progress;
	const uint64_t now = clock_now();
	AUTO_BUF struct buf text = { 0 };

	if (!progress->began)
		progress->next_due = (progress->began = now) + PROGRESS_DELAY;
	if (now < progress->next_due)
		return;
	progress->next_due = now + PROGRESS_INTERVAL;
	progress->shown = true;
	describe_progress(sequence, &text);
	sequence->options->progress(buf_string(&text));
}

static void end_progress(struct sequence *sequence)
{
	if (sequence->progress.shown && sequence->options->progress)
		sequence->options->progress(NULL);
	sequence->progress.shown = false;
}

static struct error *open_next(struct sequence *sequence)
{
	const struct reader_options *options = sequence->options;
	uint32_t index = sequence->next_input++;
	const struct input_file *file = &sequence->files->items[index];
	struct run *const run = sequence->walker.run;
	const struct run_totals earlier = sequence->walker.earlier;

	TRY(input_open(&sequence->input, options, sequence->files, index));
	if (file->follows && sequence->input.import)
		return error_first(error_new("%s was replaced while it was read", file->path),
				   input_close(&sequence->input, false, &sequence->summary));
	sequence->open = true;
	sequence->import_step = STEP_INPUT_END;
	sequence->walker = (struct chunk_walker){
		.stream = { .fd = sequence->input.fd,
			    .name = sequence->input.name,
			    .skim = sequence->skim,
			    .sparse = file->outline.has_end &&
				      (file->in_folder || file->outline.part.recording) &&
				      (sequence->skim || time_window_is_set(&options->filter.time)),
			    .idle = sequence->announce_idle ? options->idle : NULL,
			    .idle_context = options->idle_context },
		.summary = &sequence->summary,
		.filter = &options->filter,
		.input = index,
		.given = file->given,
		.resumed = file->follows ? run : NULL,
		.followed = input_file_is_followed(sequence->files, file),
		.earlier = earlier,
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

	sequence->progress.done += MAX(sequence->walker.stream.offset,
				       (uint64_t)sequence_file(sequence)->status.st_size);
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
	run->input = sequence_file(sequence)->given;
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
		if (*step == STEP_RUN_END && !sequence->walker.followed)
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
		segment_add_chunk(segment, &sequence->walker.chunk,
				  &(struct chunk_origin){ sequence->input.index,
							  sequence->input.name,
							  sequence->repeats });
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

/* Sets @inner if the step only leads from one file to the next. */
static struct error *settle_step(struct sequence *sequence, enum step step, bool *inner)
{
	const struct chunk_walker *walker = &sequence->walker;

	*inner = step == STEP_INPUT_END || (step == STEP_RUN_BEGIN && walker->resumed) ||
		 (step == STEP_RUN_END && walker->followed);
	if (step == STEP_RUN_BEGIN && !*inner)
		TRY(place_window(sequence, walker->run));
	if (step == STEP_RUN_BEGIN && !sequence->input.import)
		return series_begin_part(sequence);
	if (step == STEP_RUN_END && *inner)
		return series_end_part(sequence);
	if (step == STEP_INPUT_END && !walker->run && (walker->resumed || walker->followed))
		return error_new("%s was replaced while it was read", sequence->input.name);
	return NULL;
}

struct error *sequence_next(struct sequence *sequence, enum step *step)
{
	if (sequence->options->cancelled && *sequence->options->cancelled)
		return error_new("the reading was cancelled");
	*step = STEP_INPUT_END;
	for (bool inner = true; inner;) {
		if (!sequence->open && sequence->next_input == sequence->files->count) {
			end_progress(sequence);
			break;
		}
		if (!sequence->open)
			TRY(open_next(sequence));
		if (sequence->options->progress)
			tell_progress(sequence);

		struct error *error = next_of_input(sequence, step);

		/* If the input itself has failed, that explains whatever the walker saw. */
		if (error || *step == STEP_INPUT_END)
			TRY(error_first(sequence_close_input(sequence), error));
		TRY(settle_step(sequence, *step, &inner));
	}
	return NULL;
}

void sequence_deinit(struct sequence *sequence)
{
	end_progress(sequence);
	error_free(sequence_close_input(sequence));
	lookahead_deinit(sequence);
	vec_deinit(&sequence->run_ends);
	trace_summary_deinit(&sequence->summary);
}
