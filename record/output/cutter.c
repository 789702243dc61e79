#include "record/output/cutter.h"

#include <inttypes.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "record/captures.h"
#include "record/memory.h"
#include "record/output/cut.h"

/* A size is checked between chunks, so a piece or a file should have at least this many. */
#define CHUNKS_PER_CUT 4

/* The share of the memory that --keep may take if it has only a time. */
#define MEMORY_DIVISOR 4

static struct cutter *cutter_of(struct event_sink *sink)
{
	return container_of(sink, struct cutter, sink);
}

/* Time. */

static uint64_t next_cut_time(const struct cutter *cutter)
{
	const uint64_t own = *cutter->size >= cutter->full_size ? 0 : cutter->due_time;
	uint64_t asked = cutter->request_time;

	if (cutter->keeps) {
		asked = MIN(asked, keep_trigger_due_time(cutter));
		return asked != NEVER && cut_may_close_part(cutter) ? MIN(own, asked) : own;
	}
	if (!cut_may_close_part(cutter))
		return NEVER;
	return MAX(cutter->file->full ? 0 : MIN(own, asked), cutter->retry_time);
}

/* The events have reached @time: makes the cuts that are due before it. */
static struct error *reach(struct cutter *cutter, uint64_t time)
{
	const uint64_t stop_time = cutter->stop_time;

	time = MIN(time, stop_time);
	while (time > cutter->now) {
		const uint64_t cut_time = next_cut_time(cutter);

		if (likely(cut_time >= time)) {
			cutter->now = time;
			break;
		}
		cutter->now = MAX(cutter->now + 1, cut_time);
		TRY(cutter->keeps ? keep_cut(cutter) : rotation_cut(cutter));
	}
	return NULL;
}

/* The sink. */

static struct error *begin_run(struct event_sink *sink, const struct run *run)
{
	struct cutter *cutter = cutter_of(sink);

	cutter->run = run_clone(run);
	cutter->now = run->start_time;
	TRY(trace_writer_begin_run(cutter->writer, run));
	return cutter->keeps ? keep_start_piece(cutter) : rotation_begin(cutter);
}

/* The endings and the trigger see an event as a reader would: with all that its kind implies. */
static struct error *inspect(struct cutter *cutter, struct event event)
{
	event.run = cutter->run;
	event.parts |= kind_implied_parts(event.type, event.schema ? event_source(&event) : NULL);
	if (event.parts & PART_PRECEDES)
		event.duration = event.period;
	vec_for_each(part, &cutter->closed)
		TRY(ending_add(&(*part)->ending, &event));

	/* What only a cut or the end of the recording has cut off is no trigger. */
	const bool cut_off =
		event.flags & EVENT_INTERIM || (event.flags & EVENT_UNFINISHED &&
						event_interval(&event).last >= cutter->stop_time);

	if (cutter->limits->triggers.count && !cut_off)
		trigger_add(&cutter->trigger, &event);
	return NULL;
}

static struct error *add(struct event_sink *sink, const struct event *event)
{
	struct cutter *cutter = cutter_of(sink);

	TRY(reach(cutter, event_interval(event).last));
	if (cutter->closed.count || cutter->limits->triggers.count)
		TRY(inspect(cutter, *event));
	if (unlikely(event->flags & EVENT_INTERIM))
		return NULL;
	if (event_is(event, INVENTORY_TRAITS))
		inventory_add(&cutter->inventory, event);
	return trace_writer_add(cutter->writer, event);
}

static struct error *add_names(struct event_sink *sink, const struct late_name *names, size_t count)
{
	struct cutter *cutter = cutter_of(sink);
	struct event_sink *writer = trace_writer_sink(cutter->writer);

	vec_for_each(part, &cutter->closed)
		TRY(ending_add_names(&(*part)->ending, names, count));
	return writer->ops->add_names(writer, names, count);
}

static struct error *flush(struct event_sink *sink)
{
	return trace_writer_flush(cutter_of(sink)->writer);
}

static struct error *advance(struct event_sink *sink, uint64_t time)
{
	struct cutter *cutter = cutter_of(sink);

	TRY(reach(cutter, time));
	TRY(cut_submit_surveyed(cutter));
	return finisher_take_error(&cutter->finisher);
}

static struct error *close_last_part(struct cutter *cutter)
{
	if (cutter->keeps)
		return keep_close_last_dumps(cutter);
	return cut_close_part(cutter, (struct closed_part){ .file = take(cutter->file) });
}

static struct error *end_run(struct event_sink *sink, struct run_totals *totals)
{
	struct cutter *cutter = cutter_of(sink);

	TRY(reach(cutter, totals->end_time));
	TRY(trace_writer_end_run(cutter->writer, totals));
	cutter->now = MAX(cutter->now, totals->end_time);
	TRY(close_last_part(cutter));
	vec_last(&cutter->closed)->totals = *totals;
	TRY(cut_submit_closed(cutter, cutter->closed.count));
	TRY(finisher_wait(&cutter->finisher));
	if (cutter->finisher.dropped) {
		totals->lost = add_saturating(totals->lost, cutter->finisher.dropped);
		totals->loss_causes |= loss_cause_bit(LOSS_DISK);
	}
	return NULL;
}

struct event_sink *cutter_sink(struct cutter *cutter)
{
	static const struct event_sink_ops ops = { .begin_run = begin_run,
						   .add = add,
						   .flush = flush,
						   .end_run = end_run,
						   .add_names = add_names,
						   .advance = advance };

	cutter->sink.ops = &ops;
	return &cutter->sink;
}

/* The rest of the interface. */

struct cutter *cutter_create(const struct cutter_options *options)
{
	const struct continuous_options *limits = options->continuous;
	struct cutter *cutter = mem_new(struct cutter);

	cutter->options = *options;
	cutter->limits = limits;
	cutter->base = mem_strdup(options->output->path);
	cutter->keeps = continuous_keeps(limits);
	cutter->ring_size = limits->keep_size ? limits->keep_size : memory_limit() / MEMORY_DIVISOR;
	cutter->request_time = cutter->stop_time = NEVER;

	const uint64_t cut_size =
		cutter->keeps ? cutter->ring_size / PIECES_PER_RING : limits->switch_size;

	cutter->writer = trace_writer_create(&(struct writer_options){
		.fd = -1,
		.level = options->level,
		.chunk_size = MIN(cut_size / CHUNKS_PER_CUT, WRITER_CHUNK_SIZE),
		.threaded = true,
		.nice = options->nice });
	finisher_init(&cutter->finisher, options->output, cutter->base, limits->max_files,
		      options->quiet);
	return cutter;
}

void cutter_destroy(struct cutter *cutter)
{
	if (!cutter)
		return;
	trace_writer_destroy(cutter->writer);
	finisher_deinit(&cutter->finisher);
	vec_for_each(part, &cutter->closed)
		closed_part_destroy(*part);
	vec_deinit(&cutter->closed);
	part_file_destroy(cutter->file);
	ring_deinit(&cutter->ring);
	trigger_deinit(&cutter->trigger);
	inventory_deinit(&cutter->inventory);
	run_destroy(cutter->run);
	free(cutter->base);
	free(cutter);
}

struct error *cutter_prepare(struct cutter *cutter, const struct run *run,
			     struct resolver *resolver)
{
	cutter->resolver = resolver;
	return trigger_init(&cutter->trigger, cutter->limits, run);
}

void cutter_request(struct cutter *cutter, uint64_t time)
{
	uint64_t none = NEVER;

	cutter->last_request_time = time;
	atomic_compare_exchange_strong(&cutter->request_time, &none, time);
}

void cutter_tend(struct cutter *cutter, struct captures *captures)
{
	const uint64_t number = cutter->closed_number;

	if (number == cutter->surveyed_number)
		return;
	captures_survey(captures);
	cutter->survey_time = clock_now();
	cutter->surveyed_number = number;
}

void cutter_stop(struct cutter *cutter, uint64_t time, int signal)
{
	cutter->fatal_signal = signal;
	cutter->stop_time = time;
}

struct cutter_outcome cutter_outcome(const struct cutter *cutter)
{
	return (struct cutter_outcome){ .files = cutter->finisher.files,
					.bytes = cutter->finisher.bytes,
					.dropped = cutter->finisher.dropped };
}

void cutter_conclude(const struct cutter *cutter)
{
	const uint64_t failed = cutter->finisher.failed_dumps;

	if (cutter->limits->triggers.count)
		trigger_conclude(&cutter->trigger, cutter->options.quiet);
	if (failed)
		message("warning: %" PRIu64 " dump%s could not be written", failed, plural(failed));
}
