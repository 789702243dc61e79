#include "record/perf/channel.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/perfdata/decode.h"
#include "record/python/python.h"

/* Reading every counter takes a while, and overflow is just when there is no time to spare. */
#define LOSS_READ_INTERVAL (100 * NSEC_PER_MSEC)

/* A mark or a switch record, and the LOST record that the kernel may put before it. */
#define SWITCH_MAX_BYTES 128

/* In our copy of a sample's header, where the kernel leaves a bit reserved. */
#define MISC_SHORTENED PERF_RECORD_MISC_EXT_RESERVED

static const struct perf_event_header *header_of(struct bytes record)
{
	return (const struct perf_event_header *)record.data;
}

/*
 * PERF_SAMPLE_IDENTIFIER is the first word of a sample and the last of any other record. In a
 * copy it is replaced by the counter's address, so that the tracking thread needs no table and no
 * lock.
 */
static uint64_t *identifier_of(struct bytes record)
{
	bool sample = header_of(record)->type == PERF_RECORD_SAMPLE;

	return (uint64_t *)record.data + (sample ? 1 : record.size / 8 - 1);
}

/* As batch_add(). Of the records of --off-cpu, only a mark counts when it is dropped. */
static void *queue(struct channel *channel, struct batch *batch, const struct perf_event *event,
		   struct bytes record, uint64_t time, size_t size)
{
	const bool is_sample = header_of(record)->type == PERF_RECORD_SAMPLE;
	void *copy = event->role == ROLE_OFF_CPU ?
			     batch_try_add(batch, &channel->feed, time, size) :
			     batch_add(batch, &channel->feed, time, size, perf_event_schema(event));

	if (!copy &&
	    (event->role == ROLE_SLEEP_MARK || (event->role == ROLE_OFF_CPU && !is_sample)))
		batch_add_doubt(batch, &channel->group->off_cpu.gap, time);
	return copy;
}

/* The kernel reserves the whole size that was asked for; most of it is usually not filled. */
static void copy_stack_sample(struct channel *channel, struct batch *batch,
			      const struct counter *counter, struct bytes record,
			      const struct raw_event *raw)
{
	struct bytes memory = raw->stack.memory;
	size_t before = memory.data - record.data;
	size_t after = before + ((const uint64_t *)memory.data)[-1] + sizeof(uint64_t);
	bool shorten = memory.size > STACK_PRESSURE_BYTES && batch_under_pressure(batch);
	uint64_t filled = shorten ? STACK_PRESSURE_BYTES : memory.size;
	uint64_t room = roundup(filled ?: 1, 8);
	uint8_t *copy = queue(channel, batch, counter->event, record, raw->time,
			      before + room + sizeof(filled) + record.size - after);

	if (!copy)
		return;
	memcpy(copy, record.data, before + room);
	memcpy(copy + before - sizeof(room), &room, sizeof(room));
	memcpy(copy + before + room, &filled, sizeof(filled));
	memcpy(copy + before + room + sizeof(filled), record.data + after, record.size - after);
	((struct perf_event_header *)copy)->misc |= shorten ? MISC_SHORTENED : 0;
	*identifier_of(bytes_of(copy, before)) = (uintptr_t)counter;
}

static void add_gap(struct channel *channel, struct batch *batch, uint64_t count)
{
	batch_add_gap(batch, channel->cpu, count, channel->overflow_cause,
		      channel->gap_start ?: channel->latest);
}

static void copy_record(struct channel *channel, struct batch *batch, struct bytes record)
{
	const struct counter *counter = map_get_pointer(&channel->by_id, *identifier_of(record));
	uint32_t type = header_of(record)->type;
	struct perf_extras extras;
	struct raw_event raw;

	if (type == PERF_RECORD_LOST && channel->group->lost_counts) {
		channel->overflowed = true;
		channel->gap_start = channel->gap_start ?: channel->latest;
		return;
	}
	if (!counter) {
		batch_add_loss(batch, NULL, channel->cpu, 1, LOSS_CAPTURE);
		return;
	}

	const struct perf_event *event = counter->event;

	if (type == PERF_RECORD_SAMPLE && event->attr.sample_stack_user > STACK_PRESSURE_BYTES &&
	    perf_record_decode(&event->attr, record, &raw, &extras) && raw.stack.memory.data &&
	    ((const uint64_t *)raw.stack.memory.data)[-1]) {
		copy_stack_sample(channel, batch, counter, record, &raw);
		return;
	}

	if (type == PERF_RECORD_LOST && channel->feed.sideband &&
	    perf_record_decode(&event->attr, record, &raw, &extras)) {
		add_gap(channel, batch, raw.lost.count);
		return;
	}
	channel->latest = perf_record_time(&event->attr, record);

	void *copy = queue(channel, batch, event, record, channel->latest, record.size);

	if (!copy)
		return;
	memcpy(copy, record.data, record.size);
	*identifier_of(bytes_of(copy, record.size)) = (uintptr_t)counter;
}

/*
 * LOST records miss some losses, and blame whichever event wrote next. The counters do neither.
 * At high rates they also rise while the ring has room: the kernel itself drops samples.
 */
static void read_losses(struct channel *channel, struct batch *batch)
{
	uint64_t task_records = 0;

	vec_for_each(entry, &channel->counters) {
		struct counter *counter = *entry;
		struct counter_reading reading;

		if (counter->event->role == ROLE_OFF_CPU ||
		    read(counter->fd, &reading, sizeof(reading)) != sizeof(reading))
			continue;
		if (channel->feed.sideband && channel->overflowed)
			task_records += reading.lost - counter->lost;
		else
			batch_add_loss(batch, perf_event_schema(counter->event), channel->cpu,
				       reading.lost - counter->lost,
				       channel->overflowed ? channel->overflow_cause :
							     LOSS_HARDWARE);
		counter->lost = reading.lost;
	}
	add_gap(channel, batch, task_records);
	channel->gap_start = 0;
	channel->overflowed = false;
	channel->losses_read_at = clock_now();
}

/* A loss of task records cannot wait: the events that it puts in doubt are about to be named. */
static bool losses_are_due(const struct channel *channel)
{
	return channel->overflowed && (channel->feed.sideband ||
				       clock_now() - channel->losses_read_at > LOSS_READ_INTERVAL);
}

static void drain(struct feed *feed, struct batch *batch, bool last)
{
	struct channel *channel = container_of(feed, struct channel, feed);

	pthread_mutex_lock(&channel->lock);

	const uint64_t start = channel->ring.tail;

	channel->overflowed |= perf_ring_begin(&channel->ring) > channel->ring.size / 2;
	for (struct bytes record; (record = perf_ring_next(&channel->ring)).size;)
		copy_record(channel, batch, record);
	if (channel->group->has_off_cpu && !channel->feed.sideband &&
	    perf_ring_was_full(&channel->ring, start, SWITCH_MAX_BYTES))
		batch_add_doubt(batch, &channel->group->off_cpu.gap, channel->latest);
	if (channel->group->lost_counts && (last || losses_are_due(channel)))
		read_losses(channel, batch);
	pthread_mutex_unlock(&channel->lock);
}

/* Where a thread has two counters for one event and CPU, only the first that fires is kept. */
static bool is_duplicate(struct channel *channel, const struct counter *counter, int32_t tid)
{
	struct map *choices = map_get_pointer(&channel->group->chosen, tid);
	const struct perf_event *event = counter->event;
	uint64_t key = map_key(event->marked ? UINT32_MAX : event->schema.source, channel->cpu);

	if (!choices) {
		choices = mem_new(struct map);
		map_put_pointer(&channel->group->chosen, tid, choices);
	}
	if (!map_get(choices, key))
		map_put_pointer(choices, key, counter);
	return map_get_pointer(choices, key) != counter;
}

static void forget_choices(struct map *choices)
{
	if (choices)
		map_deinit(choices);
	free(choices);
}

static void see_task(struct channel_group *group, const struct raw_event *raw)
{
	if (group->has_off_cpu)
		off_cpu_see_task(&group->off_cpu, raw);
	if (raw->type == RAW_EXIT) {
		forget_choices(map_get_pointer(&group->chosen, raw->tid));
		map_remove(&group->chosen, raw->tid);
	}
}

static void decode(struct feed *feed, struct bytes record, struct raw_event *raw)
{
	struct channel *channel = container_of(feed, struct channel, feed);
	struct channel_group *group = channel->group;
	const struct counter *counter = (const struct counter *)*identifier_of(record);
	const struct perf_event *event = counter->event;
	struct perf_extras extras;

	if (!perf_record_decode(&event->attr, record, raw, &extras)) {
		raw->type = RAW_LOST;
		raw->lost.count = 1;
		raw->lost.cause = LOSS_CAPTURE;
	}
	if (header_of(record)->type == PERF_RECORD_LOST)
		raw->lost.cause = channel->overflow_cause;
	raw->schema = perf_event_schema(event);
	raw->untraced = channel->untraced && raw->type != RAW_LOST;
	if (event->role == ROLE_SIDEBAND && !channel->untraced)
		see_task(group, raw);
	if (raw->type != RAW_MEASURED && raw->type != RAW_SWITCH)
		return;
	raw->stack.shortened = header_of(record)->misc & MISC_SHORTENED;
	if (raw->type == RAW_MEASURED && event->role != ROLE_TRACEPOINT)
		python_join_sample(group->python, channel->cpu, raw);
	raw->event_type = event->role == ROLE_TRACEPOINT ? EVENT_TRACEPOINT : EVENT_SAMPLE;
	/* The kernel's filter knows only the threads that a bystander had at the start. */
	if ((event->role != ROLE_SAMPLES &&
	     numbers_contain(&group->target->bystanders, raw->pid)) ||
	    (group->may_overlap && is_duplicate(channel, counter, raw->tid)))
		raw->type = RAW_NONE;
	else if (event->role == ROLE_OFF_CPU)
		off_cpu_filter(&group->off_cpu, raw);
	else if (event->role == ROLE_SLEEP_MARK)
		off_cpu_mark(&group->off_cpu, raw);
}

static bool finish(struct feed *feed, uint64_t time, struct raw_event *raw)
{
	struct channel_group *group = container_of(feed, struct channel, feed)->group;

	return off_cpu_finish(&group->off_cpu, time, raw);
}

static bool survey(struct feed *feed, uint64_t time, struct raw_event *raw)
{
	return off_cpu_survey(&container_of(feed, struct channel, feed)->group->off_cpu, time, raw);
}

static void observe(struct feed *feed, struct raw_event *raw)
{
	off_cpu_see_loss(&container_of(feed, struct channel, feed)->group->off_cpu, raw);
}

void channel_watch_gaps(struct channel *channel)
{
	channel->feed.observe = observe;
}

void channel_init(struct channel *channel, struct channel_group *group, int cpu, bool sideband)
{
	*channel = (struct channel){
		.feed = { .drain = drain,
			  .decode = decode,
			  .finish = finish,
			  .survey = survey,
			  .cpu = cpu,
			  .sideband = sideband },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.group = group,
		.cpu = cpu,
	};
}

int channel_add(struct channel *channel, int fd, int32_t tid, const struct perf_event *event)
{
	struct counter *counter = mem_dup(&(struct counter){ .fd = fd, .tid = tid, .event = event },
					  sizeof(*counter));
	uint64_t id = 0;
	int failure = ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
				      ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring.fd) ?
			      errno :
			      0;

	pthread_mutex_lock(&channel->lock);
	vec_push(&channel->counters, counter);
	map_put_pointer(&channel->by_id, id, counter);
	pthread_mutex_unlock(&channel->lock);
	return failure;
}

void channel_read_times(const struct channel *channel, const struct perf_event *event,
			struct counter_times_list *times)
{
	vec_for_each(entry, &channel->counters) {
		const struct counter *counter = *entry;
		struct counter_reading reading;

		if (counter->event == event && read(counter->fd, &reading, sizeof(reading)) > 0)
			vec_push(times, (struct counter_times){ counter->tid, channel->cpu,
								reading.enabled, reading.running });
	}
}

void channel_deinit(struct channel *channel)
{
	vec_for_each(counter, &channel->counters) {
		close((*counter)->fd);
		free(*counter);
	}
	vec_deinit(&channel->counters);
	map_deinit(&channel->by_id);
	perf_ring_unmap(&channel->ring);
}

void channel_group_deinit(struct channel_group *group)
{
	map_for_each(entry, &group->chosen)
		forget_choices(entry->pointer);
	map_deinit(&group->chosen);
	off_cpu_deinit(&group->off_cpu);
}
