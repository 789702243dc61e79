#include "record/pauses.h"

#include <pthread.h>

#include "format/base/io.h"
#include "format/payload/wait.h"
#include "record/captures.h"

/* A long pause is stored in steps, so that a dump, a rotated file or a cut trace knows of it. */
#define PAUSE_STEP NSEC_PER_SEC

struct mark {
	uint64_t time;
	bool paused; /* from then on */
};

struct pauses {
	struct capture capture;
	struct feed feed;
	const struct run *run;

	pthread_mutex_t lock; /* for the next two */
	VEC(struct mark) unsent;
	struct mark latest;

	/* The tracking thread's own. */
	struct time_ranges ranges; /* one that goes on ends at UINT64_MAX */
	uint64_t stored_until;
	struct buf data; /* of a piece of a wait */
};

static struct pauses *pauses_of(struct feed *feed)
{
	return container_of(feed, struct pauses, feed);
}

static bool is_paused(const struct pauses *pauses)
{
	return pauses->ranges.count && vec_last(&pauses->ranges).last == UINT64_MAX;
}

/* The feed. */

/* The clock is read under the lock, so that a pass of the drain has all marks before its start. */
static void add_mark(struct pauses *pauses, bool paused, uint64_t time)
{
	pauses->latest = (struct mark){ time ? time : clock_now(), paused };
	vec_push(&pauses->unsent, pauses->latest);
}

void pauses_mark(struct pauses *pauses, bool paused, uint64_t time)
{
	pthread_mutex_lock(&pauses->lock);
	add_mark(pauses, paused, time);
	pthread_mutex_unlock(&pauses->lock);
}

static void drain(struct feed *feed, struct batch *batch, bool last)
{
	struct pauses *pauses = pauses_of(feed);

	pthread_mutex_lock(&pauses->lock);
	if (pauses->latest.paused && !last && clock_now() - pauses->latest.time >= PAUSE_STEP)
		add_mark(pauses, true, 0);
	vec_for_each(mark, &pauses->unsent)
		memcpy(batch_add_always(batch, feed, mark->time, sizeof(*mark)), mark,
		       sizeof(*mark));
	pauses->unsent.count = 0;
	pthread_mutex_unlock(&pauses->lock);
}

static struct raw_event raw_of(struct mark mark)
{
	return (struct raw_event){ .type = RAW_PAUSE,
				   .flags = mark.paused ? EVENT_UNFINISHED : 0,
				   .pid = -1,
				   .tid = -1,
				   .cpu = -1,
				   .time = mark.time,
				   .parts = PART_DURATION };
}

static void decode(UNUSED struct feed *feed, struct bytes record, struct raw_event *raw)
{
	*raw = raw_of(*(const struct mark *)record.data);
}

static bool finish(struct feed *feed, uint64_t time, struct raw_event *raw)
{
	const struct pauses *pauses = pauses_of(feed);

	*raw = raw_of((struct mark){ time, true });
	return is_paused(pauses) && pauses->stored_until < time;
}

/* A file that has just ended learns of the pause from the step that reaches across its end. */
static void survey(struct capture *capture)
{
	struct pauses *pauses = container_of(capture, struct pauses, capture);

	pthread_mutex_lock(&pauses->lock);
	if (pauses->latest.paused)
		add_mark(pauses, true, 0);
	pthread_mutex_unlock(&pauses->lock);
}

static void destroy(struct capture *capture)
{
	struct pauses *pauses = container_of(capture, struct pauses, capture);

	pthread_mutex_destroy(&pauses->lock);
	vec_deinit(&pauses->unsent);
	vec_deinit(&pauses->ranges);
	buf_deinit(&pauses->data);
	free(pauses);
}

struct pauses *pauses_create(const struct run *run, struct captures *captures)
{
	static const struct capture_ops ops = { .survey = survey, .destroy = destroy };
	struct pauses *pauses = mem_new(struct pauses);

	pauses->capture.ops = &ops;
	pauses->feed = (struct feed){
		.fd = -1, .drain = drain, .decode = decode, .finish = finish, .quiet = true
	};
	pauses->run = run;
	pthread_mutex_init(&pauses->lock, NULL);
	vec_push(&captures->all, &pauses->capture);
	vec_push(&captures->feeds, &pauses->feed);
	return pauses;
}

/* Screening. */

/* Makes a mark into the event that tells of the pause since the mark before it. */
static void take_mark(struct pauses *pauses, struct raw_event *raw)
{
	const uint64_t time = raw->time;

	if (!is_paused(pauses)) {
		vec_push(&pauses->ranges, (struct time_range){ time, UINT64_MAX });
	} else {
		raw->time = pauses->stored_until;
		raw->duration = time - pauses->stored_until;
		if (!(raw->flags & EVENT_UNFINISHED))
			vec_last(&pauses->ranges).last = time;
	}
	pauses->stored_until = time;
}

/* A sample of --off-cpu lasts for its period, up to its time. */
static bool is_sleep(const struct raw_event *raw, const struct run *run)
{
	return raw->event_type == EVENT_SAMPLE &&
	       run->sources.items[raw->schema->source].flags & SOURCE_OFF_CPU;
}

/* A wait is blocked first, and then runnable. Only the piece that holds its end has the waker. */
static void cut_wait(struct pauses *pauses, struct raw_event *piece, const struct raw_event *whole)
{
	struct wait wait =
		wait_decode(&(struct event){ .data = whole->data, .duration = whole->duration });
	const uint64_t before = piece->time - whole->time;

	if (wait.blocked > before + piece->duration) {
		wait.ended_by = ENDER_UNKNOWN;
		piece->peer.present = false;
	}
	wait.blocked = MIN(wait.blocked - MIN(wait.blocked, before), piece->duration);
	wait.runnable = piece->duration - wait.blocked;
	pauses->data.size = 0;
	wait_encode(&wait, &pauses->data);
	piece->data = buf_bytes(&pauses->data);
	piece->period = piece->duration;
}

static struct raw_event cut_piece(struct pauses *pauses, const struct raw_event *whole,
				  struct time_range range)
{
	struct raw_event piece = *whole;

	if (whole->event_type == EVENT_SAMPLE) {
		piece.time = range.last;
		piece.period = range.last - range.first;
		return piece;
	}
	piece.time = range.first;
	piece.duration = range.last - range.first;
	piece.flags |= range.first > whole->time ? EVENT_SYNTHESIZED : 0;
	piece.flags |= range.last < whole->time + whole->duration ? EVENT_UNFINISHED : 0;
	if (whole->event_type == EVENT_WAIT)
		cut_wait(pauses, &piece, whole);
	return piece;
}

/* Gives the pieces of @range that lie outside @pause and those after it. */
static struct error *divide(struct pauses *pauses, const struct time_range *pause,
			    struct raw_event *raw, struct time_range range,
			    struct resolver *resolver)
{
	for (; pause <= &vec_last(&pauses->ranges) && pause->first < range.last; pause++) {
		if (range.first < pause->first) {
			const struct raw_event piece = cut_piece(
				pauses, raw, (struct time_range){ range.first, pause->first });

			TRY(resolver_add(resolver, &piece));
		}
		range.first = pause->last;
	}
	if (range.first < range.last)
		*raw = cut_piece(pauses, raw, range);
	else
		raw->type = RAW_NONE;
	return NULL;
}

/* A call has one entry and one exit, and so cannot be divided. */
static void cut_call(struct raw_event *raw, const struct time_range *pause)
{
	if (raw->time >= pause->first || raw->event_type == EVENT_SYSCALL_PENDING) {
		raw->type = RAW_NONE;
		return;
	}
	raw->duration = pause->first - raw->time;
	raw->flags |= EVENT_UNFINISHED;
	raw->parts &= ~PART_RESULT;
	raw->ret = 0;
}

struct error *pauses_screen(struct pauses *pauses, struct raw_event *raw, struct resolver *resolver)
{
	if (likely(!pauses))
		return NULL;
	if (raw->type == RAW_PAUSE)
		take_mark(pauses, raw);
	if (raw->type != RAW_MEASURED)
		return NULL;

	const bool sleeps = is_sleep(raw, pauses->run);
	struct time_range range = { raw->time, add_saturating(raw->time, raw->duration) };

	if (sleeps)
		range.first -= MIN(raw->period, raw->time);

	const struct time_range *pause = time_ranges_find(&pauses->ranges, range);

	if (!pause)
		return NULL;
	if (sleeps || raw->event_type == EVENT_WAIT || raw->event_type == EVENT_RUNNING)
		return divide(pauses, pause, raw, range, resolver);
	cut_call(raw, pause);
	return NULL;
}
