/* --format kt: writes the events as a trace again, to cut, repair or recompress it. */
#include <inttypes.h>

#include "format/container/writer.h"
#include "format/model/note.h"
#include "script/export/exports.h"
#include "script/export/redact.h"
#include "script/selection.h"

/* From this level on, size counts for more than the little that damage to a segment costs. */
#define DENSE_LEVEL 10

struct rewrite {
	const struct script_options *options;
	struct payloads *payloads;
	struct trace_writer *writer;
	bool is_cut;

	/* Of the current run. */
	struct redactor *redactor;
	uint64_t notes_dropped, last_time;
	bool dropped_loss; /* one of those notes says that events are missing */
	/* Its end marker waits for the next run, since damage that follows it is marked there. */
	bool end_due;
	struct run_totals totals;
};

static struct error *write_end(struct rewrite *rewrite)
{
	if (!rewrite->end_due)
		return NULL;
	rewrite->end_due = false;
	return trace_writer_end_run(rewrite->writer, &rewrite->totals);
}

static struct error *begin_run(struct rewrite *rewrite, const struct run *original)
{
	const struct script_options *options = rewrite->options;

	TRY(write_end(rewrite));
	redactor_destroy(rewrite->redactor);
	rewrite->redactor = redactor_create(&options->reading.filter);
	rewrite->notes_dropped = 0;
	rewrite->dropped_loss = false;
	rewrite->last_time = original->start_time;

	struct run *run = run_clone(original);

	run->flags |= rewrite->is_cut ? RUN_FILTERED : 0;
	run->flags |= options->no_payload ? RUN_NO_PAYLOAD : 0;
	/* Neither a cut nor several parts in one can be joined with a neighbour. */
	if (rewrite->is_cut || original->last_part > original->part.number)
		run->part = (struct run_part){ 0 };
	/* The recorder's arguments name the programs that it ran, and hold theirs. */
	if (rewrite->is_cut || options->no_payload)
		strings_deinit(&run->command);
	if (filter_selects_tasks(&options->reading.filter)) {
		vec_for_each(note, &run->notes)
			rewrite->dropped_loss |= note_effect(*note) == NOTE_MISSES;
		rewrite->notes_dropped = redact_notes(&run->notes);
	}

	struct error *error = trace_writer_begin_run(rewrite->writer, run);

	run_destroy(run);
	return error;
}

static struct error *end_run(struct rewrite *rewrite, const struct event *end)
{
	const struct run *run = end->run;
	bool stopped = end->flags & EVENT_SYNTHESIZED; /* by --max-events */
	uint64_t last = filter_window(&rewrite->options->reading.filter, run).last;

	rewrite->end_due = true;
	rewrite->totals = run->totals;
	rewrite->totals.salvaged |= run->damaged || (!run->ended && !stopped);
	rewrite->totals.end_time =
		MAX(rewrite->last_time, stopped ? 0 : MIN(run->totals.end_time, last));
	/* Counters are of the whole command, and would pass for those of the part that is kept. */
	if (rewrite->is_cut)
		rewrite->totals.counter_count = 0;
	if (!rewrite->notes_dropped)
		return NULL;

	AUTO_FREE char *text =
		mem_printf("this cut leaves out %" PRIu64
			   " note%s of the recorder's, which could name other tasks%s",
			   rewrite->notes_dropped, plural(rewrite->notes_dropped),
			   rewrite->dropped_loss ? "; events are missing, by one of them" : "");
	struct event note = { .type = EVENT_NOTE, .time = rewrite->last_time, .cpu = -1 };

	note.note = bytes_of_string(text);
	return trace_writer_add(rewrite->writer, &note);
}

static struct error *rewrite_add(void *sink, const struct event *original)
{
	struct rewrite *rewrite = sink;
	struct event event = *original;

	if (event.type == EVENT_RUN_BEGIN)
		return begin_run(rewrite, event.run);
	if (event.type == EVENT_RUN_END)
		return end_run(rewrite, &event);
	if (event.type == EVENT_NOTE && rewrite->is_cut) {
		AUTO_FREE char *text = mem_strndup((const char *)event.note.data, event.note.size);

		rewrite->dropped_loss |= note_effect(text) == NOTE_MISSES;
		rewrite->notes_dropped++;
		return NULL;
	}
	redactor_apply(rewrite->redactor, &event);
	if (rewrite->options->no_payload)
		payloads_strip(rewrite->payloads, &event);
	if (!event_is(&event, KIND_NOTICE))
		rewrite->last_time = MAX(rewrite->last_time, event.time);
	return trace_writer_add(rewrite->writer, &event);
}

static void rewrite_idle(void *sink)
{
	struct rewrite *rewrite = sink;

	/* A writer that has failed says so again at the next call. */
	error_free(trace_writer_flush(rewrite->writer));
}

static struct error *rewrite_finish(void *sink, const struct trace_summary *summary)
{
	struct rewrite *rewrite = sink;

	if (!rewrite->end_due)
		return error_new("the input holds no run that can be read, so nothing was written");
	/* Whole runs may be gone. Without a mark, the rewritten trace would pass for complete. */
	vec_for_each(damage, &summary->damage)
		rewrite->totals.salvaged |= !damage->run;
	return write_end(rewrite);
}

static struct error *rewrite_create(const struct sink_setup *setup, void **sink)
{
	const struct script_options *options = setup->options;
	struct rewrite *rewrite = mem_new(struct rewrite);
	bool dense = options->level >= DENSE_LEVEL;

	rewrite->options = options;
	rewrite->payloads = setup->payloads;
	rewrite->is_cut = !filter_is_empty(&options->reading.filter) ||
			  selection_is_of_calls(&options->payload) ||
			  options->max_events != UINT64_MAX;
	rewrite->writer = trace_writer_create(&(struct writer_options){
		.fd = setup->output->fd,
		.name = setup->output->name,
		.level = options->level,
		.segment_size = dense ? 4 * MiB : 0,
		.chunk_size = dense ? 1 * MiB : 0,
	});
	*sink = rewrite;
	return NULL;
}

static void rewrite_destroy(void *sink)
{
	struct rewrite *rewrite = sink;

	trace_writer_destroy(rewrite->writer);
	redactor_destroy(rewrite->redactor);
	free(rewrite);
}

const struct sink_ops rewrite_sink = {
	.name = "kt",
	.flags = SINK_BINARY | SINK_ATOMIC | SINK_TRACE,
	.create = rewrite_create,
	.add = rewrite_add,
	.idle = rewrite_idle,
	.finish = rewrite_finish,
	.destroy = rewrite_destroy,
};
