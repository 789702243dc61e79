/* The cuts of --keep: the pieces of the ring, and the dumps that are made of them. */
#include "format/cli/message.h"
#include "record/output/cut.h"

#define PIECE_MIN_TIME (250 * NSEC_PER_MSEC)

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

struct error *keep_start_piece(struct cutter *cutter)
{
	const uint64_t time = cutter->limits->keep_time;
	struct piece *piece = ring_add_piece(&cutter->ring, cutter->now);

	TRY(cut_restate(cutter, &piece->opening.sink));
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

	struct run *run = cut_describe_part(cutter, cut_oldest_time(cutter));

	cutter->parts++;
	run->part.cause = cause;
	run->part.cause_time = cause_time;
	explain_dump(cutter, cause, &note);
	strings_add(&run->notes, buf_string(&note));
	return cut_close_part(
		cutter, (struct closed_part){ .pieces = ring_share(&cutter->ring), .run = run });
}

uint64_t keep_trigger_due_time(const struct cutter *cutter)
{
	const struct ring *ring = &cutter->ring;
	const uint64_t time = cutter->trigger.time;

	if (!time)
		return NEVER;
	return ring_size_since(ring, time) >= cutter->ring_size / 2 ? time :
								      time + TRIGGER_AFTERMATH;
}

struct error *keep_cut(struct cutter *cutter)
{
	const uint64_t request_time = cutter->request_time;

	if (keep_trigger_due_time(cutter) <= cutter->now && cut_may_close_part(cutter))
		TRY(close_dump(cutter, DUMP_TRIGGER, cutter->trigger.time));
	if (request_time <= cutter->now && cut_may_close_part(cutter)) {
		TRY(close_dump(cutter, DUMP_SIGNAL, request_time));
		cut_settle_request(cutter);
	}
	return keep_start_piece(cutter);
}

struct error *keep_close_last_dumps(struct cutter *cutter)
{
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
