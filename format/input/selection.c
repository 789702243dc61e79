/* The reader's work for a filter that lies outside the pass over the events: before and after. */
#include <sys/stat.h>
#include <unistd.h>

#include "format/input/sequence.h"

/* The first input that can be read only once, or NULL. */
static const char *find_pipe(const struct strings *paths)
{
	vec_for_each(path, paths) {
		struct stat status;

		if ((strcmp(*path, "-") ? stat(*path, &status) : fstat(STDIN_FILENO, &status)) ||
		    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
			return *path;
	}
	return NULL;
}

bool reader_options_can_reread(const struct reader_options *options)
{
	return !find_pipe(&options->paths) && !strings_contain(&options->paths, "-");
}

/* Walks the chunks of all inputs, and decodes no event. */
static struct error *look_ahead(struct sequence *sequence, bool skim, bool *damaged)
{
	struct reader_options options = { .paths = sequence->options->paths,
					  .spools = sequence->options->spools,
					  .symfs = sequence->options->symfs };
	AUTO(sequence_deinit)
	struct sequence ahead = { .options = &options, .files = sequence->files, .skim = skim };
	off_t start = strings_contain(&options.paths, "-") ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
	enum step step;

	do
		TRY(sequence_next(&ahead, &step));
	while (step != STEP_INPUT_END);
	if (start >= 0)
		lseek(STDIN_FILENO, start, SEEK_SET);
	sequence->run_ends.count = 0;
	vec_for_each(run, &ahead.summary.runs)
		vec_push(&sequence->run_ends, (*run)->totals.end_time);
	*damaged = ahead.summary.damage.count;
	return NULL;
}

struct error *sequence_find_run_ends(struct sequence *sequence)
{
	const struct time_window *window = &sequence->options->filter.time;
	bool needed = time_window_uses(window, TIME_BEFORE_END), damaged = false;

	if (!needed && !time_window_uses(window, TIME_OF_DAY))
		return NULL;

	/* Once inputs have been spooled, every pipe among them has a copy. */
	const char *pipe =
		sequence->options->spools.count ? NULL : find_pipe(&sequence->options->paths);

	if (pipe && needed)
		return error_misuse(
			"--time cannot count back from the end of %s: a pipe is read once, and its end comes last; save it to a file, or use seconds, +SECONDS or a wall-clock time",
			input_name(pipe));
	if (pipe)
		return NULL;
	TRY(look_ahead(sequence, true, &damaged));
	/*
	 * A skim trusts the sizes of chunks, so after a cut it may miss a run that reading finds.
	 */
	return damaged ? look_ahead(sequence, false, &damaged) : NULL;
}

/* A trace describes only the events that it holds, so a field of any other cannot be known. */
static bool has_met_every_source(const struct sequence *sequence)
{
	const struct trace_summary *summary = &sequence->summary;

	vec_for_each(run, &summary->runs)
		vec_for_each(source, &(*run)->sources)
			if (!filter_matches_know_fields(&summary->matches, source))
				return false;
	return true;
}

static struct error *check_fields(const struct sequence *sequence)
{
	const struct filter *filter = &sequence->options->filter;
	struct error *error = filter_matches_check_fields(&sequence->summary.matches, filter);

	if (!error || (!time_window_is_set(&filter->time) && has_met_every_source(sequence)))
		return error;
	warner_say(&sequence->options->warner, "%s", error->message);
	error_free(error);
	return NULL;
}

static void warn_of_unmatched(const struct sequence *sequence)
{
	const struct filter *filter = &sequence->options->filter;
	const struct warner *warner = &sequence->options->warner;
	const struct trace_summary *summary = &sequence->summary;
	AUTO(strings_deinit) struct strings unmatched = { 0 };
	AUTO_BUF struct buf description = { 0 };
	struct filter others = *filter;
	bool windowed = time_window_is_set(&filter->time), empty = !summary->matches.selected;

	if (filter_is_empty(filter) || !summary->runs.count)
		return;
	others.time = (struct time_window){ 0 };
	trace_summary_describe_times(&description, summary);

	const char *times = buf_string(&description);

	/* What lies outside the window was not read, so no single item can be blamed then. */
	if (empty && windowed) {
		warner_say(warner, "--time matches nothing%s; %s",
			   filter_is_empty(&others) ? "" : " that the other filters let through",
			   times);
		return;
	}
	filter_matches_list_unmatched(&summary->matches, filter, &unmatched);
	vec_for_each(item, &unmatched) {
		int length = (int)strcspn(*item, " ");

		warner_say(warner, "%.*s matches nothing%s with%s; %s", length, *item,
			   windowed ? " within --time" : "", *item + length, times);
	}
	if (empty && !unmatched.count)
		warner_say(warner, "the filter as a whole matches nothing; %s", times);
}

struct error *sequence_check_matches(const struct sequence *sequence)
{
	TRY(check_fields(sequence));
	warn_of_unmatched(sequence);
	return NULL;
}
