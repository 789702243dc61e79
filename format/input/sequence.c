#include "format/input/sequence.h"

static struct error *open_next(struct sequence *sequence)
{
	const struct reader_options *options = sequence->options;
	uint32_t index = sequence->next_input++;

	TRY(input_open(&sequence->input, options, index));
	sequence->open = true;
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

	chunk_walker_deinit(&sequence->walker);
	return input_close(&sequence->input, whole, &sequence->summary);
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

		struct error *error = chunk_walker_next(&sequence->walker, step);

		/* If the input itself has failed, that explains whatever the walker saw. */
		if (error || *step == STEP_INPUT_END)
			TRY(error_first(sequence_close_input(sequence), error));
	}
	return *step == STEP_RUN_BEGIN ? place_window(sequence, sequence->walker.run) : NULL;
}

void sequence_deinit(struct sequence *sequence)
{
	error_free(sequence_close_input(sequence));
	vec_deinit(&sequence->run_ends);
	trace_summary_deinit(&sequence->summary);
}
