#include "format/cli/parts.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "format/cli/message.h"

/* A fleet's folder could bury the result under these. */
#define WARNINGS_SHOWN 5

/* One file alone is meant to stand alone, but several may pass for the whole recording. */
static void check_ends(const struct run *run, struct strings *warnings)
{
	if (run->last_part <= run->part.number)
		return;
	if (run->part.number > 1)
		vec_push(warnings,
			 mem_printf(
				 "%s is part %" PRIu64
				 " of its recording, and the earlier ones are not among the inputs",
				 run->input_name, run->part.number));
	if (run->totals.continued)
		vec_push(warnings, mem_printf("the recording of %s went on after part %" PRIu64
					      ", and the later ones are not among the inputs",
					      run->input_name, run->last_part));
}

static void check_neighbours(const struct run *earlier, const struct run *later,
			     struct strings *warnings)
{
	const uint64_t end = MIN(earlier->totals.end_time, later->totals.end_time);
	AUTO_BUF struct buf overlap = { 0 };

	if (end > later->start_time) {
		text_seconds(&overlap, end - later->start_time, 3);
		vec_push(
			warnings,
			mem_printf(
				"%s and %s overlap by %s s, whose events are counted twice; read one at a time, or use -s run",
				earlier->input_name, later->input_name, buf_string(&overlap)));
	} else if (later->part.cause == DUMP_NONE && earlier->ended) {
		vec_push(
			warnings,
			mem_printf(
				"the rotated files in %s are read as separate runs, and a wait across two counts twice; to join them, give them as files",
				later->input_name));
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct run *a = *(const struct run *const *)left;
	const struct run *b = *(const struct run *const *)right;

	if (a->part.recording != b->part.recording)
		return COMPARE(a->part.recording, b->part.recording);
	return a->start_time != b->start_time ? COMPARE(a->start_time, b->start_time) :
						COMPARE(a->number, b->number);
}

void parts_warn(const struct trace_summary *summary)
{
	AUTO(strings_deinit) struct strings warnings = { 0 };
	VEC(const struct run *) parts = { 0 };

	vec_for_each(run, &summary->runs) {
		check_ends(*run, &warnings);
		if ((*run)->part.recording && (*run)->input >= summary->baselines)
			vec_push(&parts, *run);
	}
	vec_sort(&parts, compare_parts);
	for (size_t i = 1; i < parts.count; i++)
		if (parts.items[i - 1]->part.recording == parts.items[i]->part.recording)
			check_neighbours(parts.items[i - 1], parts.items[i], &warnings);
	vec_deinit(&parts);

	size_t shown = 0;

	for (size_t i = 0; i < warnings.count; i++)
		if ((!i || strcmp(warnings.items[i - 1], warnings.items[i])) &&
		    shown++ < WARNINGS_SHOWN)
			message("warning: %s", warnings.items[i]);
	if (shown > WARNINGS_SHOWN)
		message("and %zu more warnings of that kind", shown - WARNINGS_SHOWN);
}
