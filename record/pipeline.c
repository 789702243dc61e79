#include "record/pipeline.h"

#include <errno.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/map.h"
#include "format/base/pool.h"
#include "format/base/prefetch.h"
#include "format/resolve/doorbell.h"
#include "format/resolve/sorter.h"
#include "record/drain.h"
#include "record/memory.h"

/*
 * An event is stamped a moment before it shows in its buffer, and the CPU that writes it can be
 * taken away in between, by a hypervisor above all. This is how long the order stays open.
 */
#define ORDER_WINDOW (40 * NSEC_PER_MSEC)

/* How long all events wait for a binary, to keep their order. Most load in a tenth of this. */
#define LOAD_PATIENCE (150 * NSEC_PER_MSEC)

/* The second is for the time when events are held back, and so are older when they are flushed. */
#define FLUSH_INTERVAL (200 * NSEC_PER_MSEC)
#define FLUSH_INTERVAL_BEHIND (40 * NSEC_PER_MSEC)

/*
 * The recorder's threads outrank the target's. Where no CPU is idle, a pass's work in one burst
 * would keep a thread of the target off its CPU for milliseconds, and so stall those that wait for
 * it. Bursts of one job fit into the gaps that such threads leave.
 */
#define BURST_EVENTS 256
#define REST_MICROSECONDS 600

#define TRIM_INTERVAL (5 * NSEC_PER_SEC)

#define BUDGET_BASE (192 * MiB)
#define BUDGET_PER_CPU (16 * MiB)
#define BUDGET_MAX (2048 * MiB)

#define CPUS_PER_DRAIN 16
#define PREFETCH_RECORD_BYTES 512

struct pipeline {
	const struct feeds *feeds;
	struct feeds observers; /* those of them that have observe() */
	struct pauses *pauses;
	struct event_sink *sink;
	const struct run *run;
	struct budget budget;
	struct drains *drains;
	struct doorbell doorbell;
	int done_fd;
	pthread_t tracker;
	bool running;

	/* 0 until then. The tracking thread may read @snapshot once it sees the release. */
	_Atomic uint64_t released_at, end_time;
	struct snapshot *snapshot;
	_Atomic uint64_t measured, lost; /* so far */
	_Atomic uint64_t passes;	 /* of the drains */

	/* The tracking thread's own. */
	struct resolver *resolver;
	struct sorter sorter, sideband;
	uint64_t next_flush, flushed; /* a time, and a count of events */
	uint64_t next_trim;
	struct pipeline_costs costs;
	struct error *error;
};

static void wake(void *context)
{
	struct pipeline *pipeline = context;

	doorbell_ring(&pipeline->doorbell);
}

static void note_pass(void *context)
{
	struct pipeline *pipeline = context;

	pipeline->passes++;
	wake(pipeline);
}

static void give_back(void *context, const void *memory)
{
	struct pipeline *pipeline = context;

	record_release(&pipeline->budget, container_of(memory, struct record, data));
}

/* Waiting must end well before the queue is full enough to shorten stacks. */
static bool can_wait(void *context, uint64_t elapsed)
{
	const struct pipeline *pipeline = context;

	return elapsed < LOAD_PATIENCE && pipeline->budget.used < pipeline->budget.limit / 2;
}

static void decode(const struct record *record, struct raw_event *raw)
{
	const struct loss *loss = (const struct loss *)record->data;

	if (record->feed)
		record->feed->decode(record->feed, bytes_of(record->data, record->size), raw);
	else
		*raw = (struct raw_event){ .type = RAW_LOST,
					   .pid = -1,
					   .tid = -1,
					   .cpu = loss->cpu,
					   .time = loss->time,
					   .schema = loss->schema,
					   .lost = { loss->count, loss->cause, loss->until,
						     loss->since } };
}

static void admit(void *context, struct record *record)
{
	struct pipeline *pipeline = context;

	sorter_add(&pipeline->sorter, record->time, record);
	if (record->feed && record->feed->sideband)
		sorter_add(&pipeline->sideband, record->time, record);
}

/* In time order as far as they have come, so that a fork is seen before its child's mappings. */
static void preview_sideband(struct pipeline *pipeline)
{
	struct raw_event raw;
	bool late;

	sorter_advance(&pipeline->sideband, UINT64_MAX);
	for (struct record *record; (record = sorter_next(&pipeline->sideband, &late));) {
		decode(record, &raw);
		if (!raw_is_task_record(&raw))
			continue;
		if (pipeline->snapshot)
			snapshot_reconcile(pipeline->snapshot, &raw);
		resolver_preview(pipeline->resolver, &raw);
	}
}

/* With nothing new, a flush stays due, so the first events after a stall are written at once. */
static struct error *flush_if_due(struct pipeline *pipeline)
{
	const uint64_t now = clock_now();

	if (now < pipeline->next_flush ||
	    pipeline->flushed == resolver_passed_on(pipeline->resolver))
		return NULL;
	pipeline->flushed = resolver_passed_on(pipeline->resolver);
	pipeline->next_flush =
		now + (resolver_awaits_binary(pipeline->resolver) ? FLUSH_INTERVAL_BEHIND :
								    FLUSH_INTERVAL);
	return pipeline->sink->ops->flush(pipeline->sink);
}

/* Another CPU copied the records. Decoding reads each up to its registers, and its end. */
PREFETCHES void prefetch_records(const struct sorter *sorter)
{
	const struct record *near = sorter_peek(sorter, 2), *far = sorter_peek(sorter, 5);

	if (far)
		prefetch_range(far, PREFETCH_RECORD_BYTES);
	if (near)
		__builtin_prefetch(near->data + near->size - 1);
}

static void show_observers(const struct pipeline *pipeline, struct raw_event *raw)
{
	vec_for_each(feed, &pipeline->observers)
		(*feed)->observe(*feed, raw);
}

/* If @may_rest, it rests between bursts for as long as the drains have made just @passes. */
static struct error *track_ready(struct pipeline *pipeline, bool may_rest, uint64_t passes)
{
	struct record *record;
	struct raw_event raw;
	bool late;

	for (size_t count = 1; (record = sorter_next(&pipeline->sorter, &late)); count++) {
		prefetch_records(&pipeline->sorter);
		decode(record, &raw);
		raw.flags |= late && record->feed ? EVENT_LATE : 0;
		if (raw_is_task_record(&raw) || raw.type == RAW_LOST)
			show_observers(pipeline, &raw);
		if (unlikely(raw.type == RAW_LOST))
			pipeline->lost += raw.lost.count;

		struct error *error = pauses_screen(pipeline->pauses, &raw, pipeline->resolver);

		if (error) {
			record_release(&pipeline->budget, record);
			return error;
		}
		if (raw.type)
			TRY(resolver_add_lent(pipeline->resolver, &raw,
					      bytes_of(record->data, record->size)));
		else
			record_release(&pipeline->budget, record);
		if (count % BURST_EVENTS)
			continue;
		TRY(flush_if_due(pipeline));
		if (may_rest && pipeline->passes == passes)
			usleep(REST_MICROSECONDS);
	}
	return NULL;
}

/* At the end, all events that the feeds hold back; before that, those of a survey. */
static struct error *track_held_back(struct pipeline *pipeline, uint64_t time, bool at_end)
{
	struct raw_event raw;

	vec_for_each(feed, pipeline->feeds) {
		typeof((*feed)->finish) next = at_end ? (*feed)->finish : (*feed)->survey;

		while (next && next(*feed, time, &raw)) {
			TRY(pauses_screen(pipeline->pauses, &raw, pipeline->resolver));
			if (raw.type)
				TRY(resolver_add(pipeline->resolver, &raw));
		}
	}
	return NULL;
}

/* Takes what the drains have copied into the order. Returns how far they have come. */
static uint64_t order(struct pipeline *pipeline, struct batch *batch)
{
	const uint64_t began = thread_cpu_time();
	const uint64_t drained_to = drains_take(pipeline->drains, batch);

	batch_unpack(batch, admit, pipeline);
	sorter_advance(&pipeline->sorter, drained_to - MIN(drained_to, ORDER_WINDOW));
	pipeline->costs.order += thread_cpu_time() - began;
	return drained_to;
}

/*
 * The first batch must hold all that happened while the snapshot was read, so this waits for
 * passes that began after the release. False if the pipeline was stopped without one.
 */
static bool wait_for_release(struct pipeline *pipeline)
{
	for (;; doorbell_wait(&pipeline->doorbell, NSEC_PER_SEC)) {
		const uint64_t drained_to = drains_take(pipeline->drains, NULL);
		const uint64_t released_at = pipeline->released_at;

		if (drained_to == UINT64_MAX || (released_at && drained_to > released_at))
			return released_at;
	}
}

/* Lets the sink act on the passing of time while no events come. */
static struct error *advance_sink(struct pipeline *pipeline, uint64_t drained_to)
{
	const uint64_t ordered_to = drained_to - MIN(drained_to, ORDER_WINDOW);
	struct event_sink *sink = pipeline->sink;

	if (!sink->ops->advance)
		return NULL;
	TRY(track_held_back(pipeline, ordered_to, false));
	return sink->ops->advance(sink, resolver_is_idle(pipeline->resolver) ? ordered_to : 0);
}

/* The drains ring after each pass, which with quiet feeds is too seldom for some work. */
static uint64_t longest_wait(const struct pipeline *pipeline)
{
	const bool has_work = resolver_wants_polling(pipeline->resolver) ||
			      resolver_awaits_binary(pipeline->resolver);

	return has_work && feeds_interval_ms(pipeline->feeds) > FEED_INTERVAL_MS ?
		       FEED_INTERVAL_MS * NSEC_PER_MSEC :
		       NSEC_PER_SEC;
}

/*
 * Each spare job, and malloc() for each thread, keeps the most that it has ever held. Over days the
 * recorder would grow to the sum of all their worst moments. A busy queue is left alone: it would
 * take the pages back at once.
 */
static void trim_if_due(struct pipeline *pipeline)
{
	const uint64_t now = clock_now();

	if (now < pipeline->next_trim || pipeline->budget.used > pipeline->budget.limit / 16)
		return;
	pipeline->next_trim = now + TRIM_INTERVAL;
	resolver_trim(pipeline->resolver);
	malloc_trim(0);
}

static struct error *track_until_end(struct pipeline *pipeline)
{
	AUTO(batch_deinit) struct batch batch = { .budget = &pipeline->budget };
	struct resolver *resolver = pipeline->resolver;

	if (!wait_for_release(pipeline))
		return NULL;
	vec_for_each(feed, pipeline->feeds)
		if ((*feed)->observe)
			vec_push(&pipeline->observers, *feed);
	pipeline->next_flush = clock_now() + FLUSH_INTERVAL / 2;
	pipeline->next_trim = clock_now() + TRIM_INTERVAL;
	for (bool keeps_up = false;; doorbell_wait(&pipeline->doorbell, longest_wait(pipeline))) {
		const uint64_t passes = pipeline->passes;
		const uint64_t drained_to = order(pipeline, &batch);

		preview_sideband(pipeline);
		if (pipeline->snapshot)
			TRY(snapshot_emit(take(pipeline->snapshot), resolver,
					  pipeline->run->start_time));
		TRY(track_ready(pipeline, keeps_up && drained_to != UINT64_MAX, passes));
		TRY(resolver_poll(resolver));
		if (drained_to == UINT64_MAX)
			break;
		TRY(advance_sink(pipeline, drained_to));
		TRY(flush_if_due(pipeline));
		trim_if_due(pipeline);
		pipeline->measured = resolver_measured(resolver);
		keeps_up = pipeline->passes == passes;
	}
	TRY(track_held_back(pipeline, pipeline->end_time, true));
	while (resolver_awaits_binary(resolver)) {
		doorbell_wait(&pipeline->doorbell, FLUSH_INTERVAL_BEHIND);
		TRY(resolver_poll(resolver));
		TRY(flush_if_due(pipeline));
	}
	return resolver_finish(resolver);
}

static void *run_tracker(void *argument)
{
	struct pipeline *pipeline = argument;
	struct pipeline_costs *costs = &pipeline->costs;

	thread_set_up("kt-track", PIPELINE_NICE);
	pipeline->error = track_until_end(pipeline);

	const struct resolver_costs others = resolver_costs(pipeline->resolver);

	costs->encode = others.sink;
	costs->unwind = others.unwind;
	costs->load = others.load;
	costs->track = thread_cpu_time() - costs->order - costs->encode;
	eventfd_write(pipeline->done_fd, 1);
	return NULL;
}

void pipeline_tune_allocator(void)
{
	mallopt(M_TRIM_THRESHOLD, 32 * MiB);
	mallopt(M_MMAP_THRESHOLD, 1 * MiB);
}

static size_t default_budget(void)
{
	const size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	const size_t share = memory_limit() / 8;

	return MIN(BUDGET_BASE + BUDGET_PER_CPU * cpus, MIN(BUDGET_MAX, share));
}

static struct error *start_threads(struct pipeline *pipeline,
				   const struct pipeline_options *options)
{
	struct resolver_options resolver = options->resolver;
	const unsigned cpus = options->cpus_per_drain ? options->cpus_per_drain : CPUS_PER_DRAIN;

	resolver.nice = PIPELINE_NICE;
	resolver.driver =
		(struct resolver_driver){ .context = pipeline,
					  .wake = wake,
					  .give_back = give_back,
					  .can_wait = options->keeps_order ? NULL : can_wait,
					  .parked_limit = pipeline->budget.limit / 2 };
	pipeline->resolver = resolver_create(&resolver);
	TRY(drains_start(options->feeds, cpus, &pipeline->budget, note_pass, pipeline,
			 &pipeline->drains));
	pipeline->done_fd = eventfd(0, EFD_CLOEXEC);

	const int failure = pipeline->done_fd < 0 ?
				    errno :
				    pthread_create(&pipeline->tracker, NULL, run_tracker, pipeline);

	pipeline->running = !failure;
	return failure ? error_errno(failure, "cannot start the recorder's threads") : NULL;
}

struct error *pipeline_start(const struct pipeline_options *options, struct pipeline **result)
{
	struct pipeline *pipeline = mem_new(struct pipeline);

	pipeline->feeds = options->feeds;
	pipeline->pauses = options->pauses;
	pipeline->sink = options->resolver.sink;
	pipeline->run = options->resolver.run;
	pipeline->budget.limit = options->budget ? options->budget : default_budget();
	pipeline->done_fd = -1;
	doorbell_init(&pipeline->doorbell, NULL, NULL);

	struct error *error = start_threads(pipeline, options);

	if (error)
		pipeline_destroy(pipeline);
	else
		*result = pipeline;
	return error;
}

void pipeline_release(struct pipeline *pipeline, struct snapshot *snapshot)
{
	pipeline->snapshot = snapshot;
	pipeline->released_at = clock_now();
	drains_hurry(pipeline->drains);
}

void pipeline_stop(struct pipeline *pipeline, uint64_t end_time)
{
	if (!pipeline->end_time)
		pipeline->end_time = end_time;
	drains_stop(pipeline->drains);
}

int pipeline_done_fd(const struct pipeline *pipeline)
{
	return pipeline->done_fd;
}

struct error *pipeline_finish(struct pipeline *pipeline)
{
	pipeline_stop(pipeline, clock_now());
	pipeline->costs.drain = drains_join(pipeline->drains);
	if (pipeline->running)
		pthread_join(pipeline->tracker, NULL);
	pipeline->running = false;
	return take(pipeline->error);
}

struct pipeline_counts pipeline_counts(const struct pipeline *pipeline)
{
	return (struct pipeline_counts){ pipeline->measured, pipeline->lost };
}

struct resolver *pipeline_resolver(const struct pipeline *pipeline)
{
	return pipeline->resolver;
}

struct pipeline_costs pipeline_costs(const struct pipeline *pipeline)
{
	return pipeline->costs;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	bool late;

	if (!pipeline)
		return;
	if (pipeline->drains) {
		error_free(pipeline_finish(pipeline));
		drains_destroy(pipeline->drains);
	}
	resolver_destroy(pipeline->resolver);
	sorter_advance(&pipeline->sorter, UINT64_MAX);
	for (struct record *record; (record = sorter_next(&pipeline->sorter, &late));)
		record_release(&pipeline->budget, record);
	sorter_deinit(&pipeline->sorter);
	sorter_deinit(&pipeline->sideband);
	doorbell_deinit(&pipeline->doorbell);
	fd_close(&pipeline->done_fd);
	vec_deinit(&pipeline->observers);
	free(pipeline);
}
