#include "record/output/ending.h"

#include "format/payload/wait.h"
#include "format/resolve/fingerprint.h"

struct error *ending_init(struct ending *ending, const struct run *run, int level,
			  uint64_t cut_time, bool takes_late)
{
	*ending = (struct ending){ .cut_time = cut_time, .takes_late = takes_late };
	chunk_list_init(&ending->chunks);
	ending->writer = trace_writer_create(&(struct writer_options){
		.fd = -1, .chunks = &ending->chunks.sink, .level = level });
	return trace_writer_begin_run(ending->writer, run);
}

/* For a wait that lasts until the cut, what came after it is taken out: the wake-up above all. */
static void shorten_wait(struct ending *ending, const struct event *whole, struct event *interim)
{
	struct wait wait = wait_decode(whole);

	if (wait.blocked >= interim->duration) {
		wait.blocked = interim->duration;
		wait.ended_by = ENDER_UNKNOWN;
		interim->parts &= ~PART_PEER;
		interim->peer = (struct peer){ 0 };
	}
	wait.runnable = interim->duration - wait.blocked;
	ending->data.size = 0;
	wait_encode(&wait, &ending->data);
	interim->data = buf_bytes(&ending->data);
}

/* False if the same event has been here before. */
static bool note_first_copy(struct ending *ending, const struct event *event, uint64_t start)
{
	const uint64_t schema = event->schema ? event->schema->handle.id : 0;
	const uint64_t task = event->task ? event->task->serial : 0;
	const uint64_t key = fingerprint(fingerprint(task, start), schema);

	if (map_get(&ending->copied, key))
		return false;
	map_put(&ending->copied, key, true);
	return true;
}

struct error *ending_add(struct ending *ending, const struct event *event)
{
	const struct time_range interval = event_interval(event);

	if (ending->takes_late && interval.last < ending->cut_time &&
	    !(event->flags & EVENT_INTERIM))
		return trace_writer_add(ending->writer, event);
	if (likely(interval.first >= ending->cut_time) || interval.last < ending->cut_time ||
	    event->type == EVENT_SYSCALL_PENDING || !note_first_copy(ending, event, interval.first))
		return NULL;

	struct event interim = *event;

	interim.flags = (event->flags & ~EVENT_LATE) | EVENT_INTERIM | EVENT_UNFINISHED;
	interim.duration = ending->cut_time - interval.first;
	interim.ret = 0;
	if (event->parts & PART_PRECEDES)
		interim.time = ending->cut_time;
	if (event->parts & PART_PRECEDES || event_is(event, KIND_WEIGHS_TIME))
		interim.period = interim.duration;
	if (event->type == EVENT_WAIT)
		shorten_wait(ending, event, &interim);
	return trace_writer_add(ending->writer, &interim);
}

struct error *ending_add_names(struct ending *ending, const struct late_name *names, size_t count)
{
	struct event_sink *sink = trace_writer_sink(ending->writer);

	return sink->ops->add_names(sink, names, count);
}

struct error *ending_finish(struct ending *ending)
{
	struct error *error = trace_writer_flush(ending->writer);

	trace_writer_destroy(take(ending->writer));
	return error;
}

void ending_deinit(struct ending *ending)
{
	trace_writer_destroy(ending->writer);
	chunk_list_deinit(&ending->chunks);
	map_deinit(&ending->copied);
	buf_deinit(&ending->data);
}
