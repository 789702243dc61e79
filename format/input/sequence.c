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

/* An empty result must not look like a finding when the name was mistyped. */
static void check_event_filter(const struct sequence *sequence)
{
	const struct filter *filter = &sequence->options->filter;

	vec_for_each(run, &sequence->summary.runs)
		vec_for_each(source, &(*run)->sources)
			if (source->kind == SOURCE_SYSCALLS ||
			    filter_passes_event_name(filter, source->name))
				return;
	if (filter->events.count)
		warner_say(&sequence->options->warner,
			   "--event matches nothing that was recorded; --header lists the events");
}

struct error *sequence_next(struct sequence *sequence, enum step *step)
{
	for (*step = STEP_INPUT_END; *step == STEP_INPUT_END;) {
		if (!sequence->open && sequence->next_input == sequence->options->paths.count) {
			if (!sequence->ended)
				check_event_filter(sequence);
			sequence->ended = true;
			break;
		}
		if (!sequence->open)
			TRY(open_next(sequence));

		struct error *error = chunk_walker_next(&sequence->walker, step);

		/* If the input itself has failed, that explains whatever the walker saw. */
		if (error || *step == STEP_INPUT_END)
			TRY(error_first(sequence_close_input(sequence), error));
	}
	return NULL;
}

void sequence_deinit(struct sequence *sequence)
{
	error_free(sequence_close_input(sequence));
	trace_summary_deinit(&sequence->summary);
}
