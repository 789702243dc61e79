/* The sequence's work for the files of a series, and for files that --time has no use for. */
#include <inttypes.h>

#include "format/input/sequence.h"

/* How long after its time a late event may have been stored, in a later part. */
#define LATE_ALLOWANCE (1 * NSEC_PER_SEC)

static bool has_durations(const struct run *run)
{
	vec_for_each(source, &run->sources)
		if (source->flags & SOURCE_OFF_CPU ||
		    (source->kind != SOURCE_SAMPLES && source->kind != SOURCE_TRACEPOINT &&
		     source->kind != SOURCE_SDT))
			return true;
	return false;
}

/* Whether its header and its end marker are all that is needed of @file, which holds @run. */
static bool can_pass_over(const struct sequence *sequence, const struct input_file *file,
			  const struct run *run)
{
	const struct outline *outline = &file->outline;
	const struct time_range window = filter_window(&sequence->options->filter, run);

	if (!outline->has_end || outline->run_id != sequence->walker.run_id ||
	    outline->flags & RUN_FILTERED || !(outline->part.recording || file->in_folder))
		return false;
	if (sequence->skim)
		return true;
	if (outline->lacks_events)
		return false;
	if (outline->end_time < window.first)
		return true;
	/* An event is in the part where it ends. The chunks' headers tell where it began. */
	return outline->start_time > add_saturating(window.last, LATE_ALLOWANCE) &&
	       !(file->follows && has_durations(run));
}

static void note_missing_parts(struct sequence *sequence, const struct input_file *file)
{
	const struct outline *before = &file[-1].outline, *after = &file->outline;
	const uint64_t first = before->part.number + 1, last = after->part.number - 1;
	struct damage damage = { .input = sequence->input.index,
				 .input_name = sequence->input.name,
				 .run = sequence->walker.run,
				 .after = before->end_time,
				 .before = after->start_time };

	if (first == last)
		damage.cause = mem_printf(
			"part %" PRIu64 " of its recording is not among the inputs", first);
	else
		damage.cause = mem_printf("parts %" PRIu64 " to %" PRIu64
					  " of its recording are not among the inputs",
					  first, last);
	trace_summary_add_damage(&sequence->summary, damage);
}

static void begin_series(const struct input_files *files, const struct input_file *file,
			 struct run *run)
{
	run->last_part = run->part.number;
	for (; input_file_is_followed(files, file); file++)
		run->last_part = file[1].outline.part.number;
}

struct error *series_begin_part(struct sequence *sequence)
{
	const struct input_file *file = sequence_file(sequence);
	struct chunk_walker *walker = &sequence->walker;
	const bool followed = input_file_is_followed(sequence->files, file);
	/* A part restates what the one before it has told, unless that was not read. */
	bool told = walker->resumed && !sequence->passed_over;

	if ((walker->resumed || followed) && walker->run_id != file->outline.run_id)
		return error_new("%s was replaced while it was read", sequence->input.name);
	if (!walker->resumed) {
		begin_series(sequence->files, file, walker->run);
	} else if (file->outline.part.number != file[-1].outline.part.number + 1) {
		note_missing_parts(sequence, file);
		told = false;
	}
	sequence->repeats = (told ? EVENT_RESTATED : 0) | (followed ? EVENT_INTERIM : 0);
	sequence->passed_over =
		can_pass_over(sequence, file, walker->run) &&
		chunk_walker_seek(walker, file->outline.end_offset, file->outline.end_sequence);
	return NULL;
}

struct error *series_end_part(struct sequence *sequence)
{
	const struct chunk_walker *walker = &sequence->walker;

	if (walker->chunk.offset != sequence_file(sequence)->outline.end_offset)
		return error_new("%s holds more than one run, so it cannot be joined with %s",
				 sequence->input.name, sequence_file(sequence)[1].path);
	return NULL;
}
