#include "record/output/cutter.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "record/captures.h"
#include "record/host.h"
#include "record/memory.h"
#include "record/output/finisher.h"
#include "record/output/inventory.h"
#include "record/output/trigger.h"

/* More pieces would follow --keep more closely, but each one restates all tasks. */
#define PIECES_PER_RING 8
#define PIECE_MIN_TIME (250 * NSEC_PER_MSEC)

/* A size is checked between chunks, so a piece or a file should have at least this many. */
#define CHUNKS_PER_CUT 4

/* The share of the memory that --keep may take if it has only a time. */
#define MEMORY_DIVISOR 4

/* With this many parts unwritten, the next cut waits. A dump holds on to its pieces meanwhile. */
#define UNWRITTEN_MAX_FILES 16
#define UNWRITTEN_MAX_DUMPS 2

/* On a full disk: how often a new file is tried, and how much room it needs to be worth making. */
#define RETRY_INTERVAL (250 * NSEC_PER_MSEC)
#define RESUME_ROOM (128 * KiB)

/* How long a part waits for events that are held back for a slow binary. */
#define LOAD_PATIENCE (30 * NSEC_PER_SEC)

#define NEVER UINT64_MAX

struct cutter {
	struct event_sink sink;
	struct cutter_options options;
	const struct continuous_options *limits;
	char *base; /* the path of FILE */
	bool keeps;
	uint64_t ring_size;
	struct resolver *resolver;
	struct run *run;

	struct trace_writer *writer;
	struct inventory inventory;
	struct trigger trigger;
	struct finisher finisher;

	/* Where the writer's chunks go: a file, or the last piece of the ring. */
	struct part_file *file;
	struct ring ring;
	const _Atomic uint64_t *size; /* of either */
	uint64_t full_size;	      /* at which it is cut */

	uint64_t now;	       /* how far the events have come */
	uint64_t due_time;     /* of the next cut by age */
	uint64_t retry_time;   /* before which a cut that found no room is not tried again */
	uint64_t opening_size; /* of the current file, once it had restated the tasks */
	uint64_t parts;
	VEC(struct closed_part *) closed; /* that wait for their endings, oldest first */
	bool told_full, told_short;

	/* Shared with the thread that has the signals and the captures. */
	_Atomic uint64_t request_time, last_request_time; /* of the signals that wait for a cut */
	_Atomic uint64_t stop_time;
	_Atomic uint64_t closed_number;		       /* of the last part that was closed */
	_Atomic uint64_t surveyed_number, survey_time; /* of the last that has had its survey */
	int fatal_signal;
};

static struct cutter *cutter_of(struct event_sink *sink)
{
	return container_of(sink, struct cutter, sink);
}

/* Parts. */

static struct run *describe_part(const struct cutter *cutter, uint64_t start_time)
{
	struct run *run = run_clone(cutter->run);

	run->id = cutter->run->id + cutter->parts + 1;
	run->part = (struct run_part){ .recording = cutter->run->id,
				       .number = cutter->parts + 1,
				       .recording_start = cutter->run->start_time };
	/* The two clocks drift apart over weeks, and at each suspend. */
	host_anchor_clock(run);
	run->wall_time -= run->start_time - start_time;
	run->start_time = start_time;
	return run;
}

/* The part ends now. Its ending is collected until a survey that begins after this is through. */
static struct error *close_part(struct cutter *cutter, struct closed_part closed)
{
	struct closed_part *part = mem_dup(&closed, sizeof(closed));

	part->totals = (struct run_totals){ .end_time = cutter->now,
					    .exit_status = -1,
					    .continued = true };
	part->number = ++cutter->closed_number;
	vec_push(&cutter->closed, part);
	return ending_init(&part->ending, cutter->run, cutter->options.level, cutter->now,
			   cutter->keeps);
}

static bool may_close_part(const struct cutter *cutter)
{
	const uint64_t unwritten =
		cutter->closed.count + cutter->finisher.submitted - cutter->finisher.done;

	return unwritten < (cutter->keeps ? UNWRITTEN_MAX_DUMPS : UNWRITTEN_MAX_FILES);
}

/* Hands the oldest @count closed parts to the finisher. */
static struct error *submit_closed(struct cutter *cutter, size_t count)
{
	for (; count; count--) {
		struct closed_part **parts = cutter->closed.items;

		TRY(ending_finish(&parts[0]->ending));
		finisher_submit(&cutter->finisher, parts[0]);
		cutter->closed.count--;
		for (size_t i = 0; i < cutter->closed.count; i++)
			parts[i] = parts[i + 1];
	}
	return NULL;
}

/* The time of the oldest event that may still get into a file. */
static uint64_t oldest_time(const struct cutter *cutter)
{
	return cutter->keeps ? cutter->ring.items[0]->start_time : cutter->file->run->start_time;
}

static bool awaits_binary(const struct cutter *cutter)
{
	return cutter->resolver && resolver_awaits_binary(cutter->resolver) &&
	       cutter->now < cutter->closed.items[0]->survey_time + LOAD_PATIENCE;
}

static struct error *submit_surveyed(struct cutter *cutter)
{
	/* Read in this order, the time is never that of an earlier survey than the number. */
	const uint64_t number = cutter->surveyed_number, time = cutter->survey_time;
	size_t count = 0;

	vec_for_each(entry, &cutter->closed) {
		struct closed_part *part = *entry;

		if (!part->survey_time && part->number <= number)
			part->survey_time = time;
		count += part->survey_time && part->survey_time < cutter->now;
	}
	if (count && cutter->resolver && !awaits_binary(cutter))
		TRY(resolver_find_late_names(cutter->resolver, oldest_time(cutter)));
	return count && !awaits_binary(cutter) ? submit_closed(cutter, count) : NULL;
}

static struct error *restate(struct cutter *cutter, struct chunk_sink *chunks)
{
	TRY(trace_writer_redirect(cutter->writer, chunks));
	inventory_prune(&cutter->inventory, cutter->now);
	return inventory_restate(&cutter->inventory, cutter->now,
				 trace_writer_sink(cutter->writer));
}

/* A cut answers the signals that came before it. Those that came since will share the next. */
static void settle_request(struct cutter *cutter)
{
	cutter->request_time = NEVER;
	if (cutter->last_request_time > cutter->now)
		cutter->request_time = cutter->last_request_time;
}

/* Rotation. */

static struct error *enter_file(struct cutter *cutter, struct part_file *file)
{
	const uint64_t size = cutter->limits->switch_size, time = cutter->limits->switch_time;

	cutter->file = file;
	cutter->parts++;
	TRY(restate(cutter, &file->sink));
	TRY(trace_writer_redirect(cutter->writer, &file->sink));
	cutter->size = &file->size;
	cutter->opening_size = file->size;
	/* However many tasks there are to restate, half of a file is new. */
	cutter->full_size = size ? MAX(size, file->size + size / 2) : NEVER;
	cutter->due_time = time ? add_saturating(cutter->now, time) : NEVER;
	return NULL;
}

static struct error *open_file(struct cutter *cutter, struct outfile *output, uint64_t room,
			       struct part_file **result)
{
	struct part_file *file = part_file_create(output, describe_part(cutter, cutter->now));
	struct error *error = part_file_begin(file, room);

	if (error)
		part_file_destroy(file);
	else
		*result = file;
	return error;
}

static void tell_full(struct cutter *cutter, bool full)
{
	if (full && !cutter->told_full)
		message("warning: the disk of %s is full; events are counted as lost until there is room",
			cutter->options.output->name);
	else if (!full && cutter->told_full && !cutter->options.quiet)
		message("the disk has room again, and the recording goes on");
	cutter->told_full = full;
}

/* If there is no room for the next file, the current one goes on, or goes on counting its loss. */
static struct error *rotate(struct cutter *cutter)
{
	const bool full = cutter->file->full;
	struct part_file *next = NULL;
	struct outfile output;
	struct error *error = outfile_open_unnamed(&output, cutter->base, TRACE_FILE_MODE);

	if (!error)
		error = open_file(cutter, &output, cutter->opening_size + (full ? RESUME_ROOM : 0),
				  &next);
	if (full)
		tell_full(cutter, true);
	if (full || error)
		cutter->retry_time = cutter->now + RETRY_INTERVAL;
	if (error_is_full_disk(error)) {
		error_free(error);
		return NULL;
	}
	TRY(error);
	tell_full(cutter, false);
	if (cutter->request_time <= cutter->now)
		settle_request(cutter);
	error = close_part(cutter, (struct closed_part){ .file = cutter->file, .successor = next });
	return error_first(error, enter_file(cutter, next));
}

/* The ring. */

/* Keeps --keep's time before @time, and before a trigger or a signal that waits for its dump. */
static void trim_ring(struct cutter *cutter, uint64_t time, uint64_t size, size_t least)
{
	const uint64_t keep_time = cutter->limits->keep_time, request_time = cutter->request_time;

	time = MIN(time, request_time);
	if (cutter->trigger.time)
		time = MIN(time, cutter->trigger.time);
	if (keep_time)
		ring_drop_before(&cutter->ring, time - MIN(time, keep_time));
	if (!ring_shrink(&cutter->ring, size, least) || cutter->limits->keep_size ||
	    cutter->told_short)
		return;
	message("warning: --keep has a quarter of the memory, and that holds less than its time; give a larger size with a second --keep, or record less");
	cutter->told_short = true;
}

static struct error *start_piece(struct cutter *cutter)
{
	const uint64_t time = cutter->limits->keep_time;
	struct piece *piece = ring_add_piece(&cutter->ring, cutter->now);

	TRY(restate(cutter, &piece->opening.sink));
	TRY(trace_writer_redirect(cutter->writer, &piece->events.sink));
	cutter->size = &piece->events.size;
	cutter->full_size = cutter->ring_size / PIECES_PER_RING;
	cutter->due_time = time ? cutter->now + MAX(time / PIECES_PER_RING, PIECE_MIN_TIME) : NEVER;
	trim_ring(cutter, cutter->now, cutter->ring_size - cutter->full_size, 2);
	return NULL;
}

static void explain_dump(struct cutter *cutter, enum dump_cause cause, struct buf *out)
{
	buf_puts(out, NOTE_DUMP);
	if (cause == DUMP_TRIGGER) {
		AUTO_FREE char *condition = strings_join(&cutter->limits->triggers, " || ");

		buf_printf(out, "on the trigger '%s': ", condition);
		trigger_take(&cutter->trigger, out);
	} else if (cause == DUMP_SIGNAL) {
		buf_puts(out, "on the signal SIGUSR2");
	} else if (cause == DUMP_CRASH) {
		const char *name = sigabbrev_np(cutter->fatal_signal);

		buf_printf(out, "at a crash: the command was killed by signal %d",
			   cutter->fatal_signal);
		if (name)
			buf_printf(out, ", SIG%s", name);
	} else {
		buf_puts(out, "at the end of the recording");
	}
	trigger_take_refusals(&cutter->trigger, out);
}

/* The last piece must be complete before the finisher gets the part: start a new one, or end. */
static struct error *close_dump(struct cutter *cutter, enum dump_cause cause, uint64_t cause_time)
{
	AUTO_BUF struct buf note = { 0 };

	trim_ring(cutter, cause_time, cutter->ring_size, 2);

	struct run *run = describe_part(cutter, oldest_time(cutter));

	cutter->parts++;
	run->part.cause = cause;
	run->part.cause_time = cause_time;
	explain_dump(cutter, cause, &note);
	strings_add(&run->notes, buf_string(&note));
	return close_part(cutter,
			  (struct closed_part){ .pieces = ring_share(&cutter->ring), .run = run });
}

/* When the waiting trigger's dump is cut: early, if its aftermath would fill half of the ring. */
static uint64_t trigger_due_time(const struct cutter *cutter)
{
	const struct ring *ring = &cutter->ring;
	const uint64_t time = cutter->trigger.time;

	if (!time)
		return NEVER;
	return ring_size_since(ring, time) >= cutter->ring_size / 2 ? time :
								      time + TRIGGER_AFTERMATH;
}

static struct error *cut_ring(struct cutter *cutter)
{
	const uint64_t request_time = cutter->request_time;

	if (trigger_due_time(cutter) <= cutter->now && may_close_part(cutter))
		TRY(close_dump(cutter, DUMP_TRIGGER, cutter->trigger.time));
	if (request_time <= cutter->now && may_close_part(cutter)) {
		TRY(close_dump(cutter, DUMP_SIGNAL, request_time));
		settle_request(cutter);
	}
	return start_piece(cutter);
}

/* Time. */

static uint64_t next_cut_time(const struct cutter *cutter)
{
	const uint64_t own = *cutter->size >= cutter->full_size ? 0 : cutter->due_time;
	uint64_t asked = cutter->request_time;

	if (cutter->keeps) {
		asked = MIN(asked, trigger_due_time(cutter));
		return asked != NEVER && may_close_part(cutter) ? MIN(own, asked) : own;
	}
	if (!may_close_part(cutter))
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
		TRY(cutter->keeps ? cut_ring(cutter) : rotate(cutter));
	}
	return NULL;
}

/* The sink. */

static struct error *begin_run(struct event_sink *sink, const struct run *run)
{
	struct cutter *cutter = cutter_of(sink);
	struct part_file *file = NULL;

	cutter->run = run_clone(run);
	cutter->now = run->start_time;
	TRY(trace_writer_begin_run(cutter->writer, run));
	if (cutter->keeps)
		return start_piece(cutter);
	TRY(open_file(cutter, cutter->options.output, 0, &file));
	return enter_file(cutter, file);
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
	TRY(submit_surveyed(cutter));
	return finisher_take_error(&cutter->finisher);
}

static struct error *close_last_part(struct cutter *cutter)
{
	if (!cutter->keeps)
		return close_part(cutter, (struct closed_part){ .file = take(cutter->file) });
	if (cutter->trigger.time)
		TRY(close_dump(cutter, DUMP_TRIGGER, cutter->trigger.time));
	if (cutter->request_time != NEVER)
		TRY(close_dump(cutter, DUMP_SIGNAL, cutter->request_time));
	cutter->request_time = NEVER;

	/* Stopping the captures can take a second, which is no part of the time to keep. */
	const uint64_t stop_time = cutter->stop_time;

	return close_dump(cutter, cutter->fatal_signal ? DUMP_CRASH : DUMP_END,
			  MIN(stop_time, cutter->now));
}

static struct error *end_run(struct event_sink *sink, struct run_totals *totals)
{
	struct cutter *cutter = cutter_of(sink);

	TRY(reach(cutter, totals->end_time));
	TRY(trace_writer_end_run(cutter->writer, totals));
	cutter->now = MAX(cutter->now, totals->end_time);
	TRY(close_last_part(cutter));
	vec_last(&cutter->closed)->totals = *totals;
	TRY(submit_closed(cutter, cutter->closed.count));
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
