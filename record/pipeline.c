#include "record/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/sorter.h"
#include "record/batch.h"
#include "record/memory.h"

/*
 * An event is stamped a moment before it shows in its buffer, and the CPU that writes it can be
 * taken away in between, by a hypervisor above all. This is how long the order stays open.
 */
#define ORDER_WINDOW (40 * NSEC_PER_MSEC)
#define FLUSH_INTERVAL (200 * NSEC_PER_MSEC)

#define BUDGET_BASE (192 * MiB)
#define BUDGET_PER_CPU (16 * MiB)
#define BUDGET_MAX (2048 * MiB)

/* Against many busy threads, a fair share of the CPU would lose most of their events. */
#define DRAIN_NICE (-20)
#define WORKER_NICE (-18)

struct pipeline {
	const struct feeds *feeds;
	struct budget budget;
	int wake_fd, done_fd;
	pthread_t drainer, worker;
	unsigned threads;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch queue;
	uint64_t drained_to; /* when the last whole pass began; UINT64_MAX after the final one */
	uint64_t released_at, end_time; /* 0 until then */
	struct pipeline_sink sink;

	/* The worker's own. */
	struct sorter sorter;
	uint64_t flushed_at;
	struct error *error;
};

static void become(const char *name, int nice)
{
	pthread_setname_np(pthread_self(), name);
	setpriority(PRIO_PROCESS, gettid(), nice); /* where that is allowed */
}

static void wait_for_feeds(const struct pipeline *pipeline, struct pollfd *fds)
{
	size_t count = pipeline->feeds->count;
	eventfd_t ignored;

	poll(fds, count + 1, FEED_INTERVAL_MS);
	if (fds[count].revents)
		eventfd_read(pipeline->wake_fd, &ignored);
	/* One that has hung up would wake us without end; the timer still drains it. */
	for (size_t i = 0; i < count; i++)
		if (fds[i].revents & (POLLHUP | POLLERR | POLLNVAL))
			fds[i].fd = -1;
}

static void *drain(void *argument)
{
	struct pipeline *pipeline = argument;
	const struct feeds *feeds = pipeline->feeds;
	AUTO_FREE struct pollfd *fds = mem_zalloc(feeds->count + 1, sizeof(*fds));
	AUTO(batch_deinit) struct batch batch = { .budget = &pipeline->budget };

	become("kt-drain", DRAIN_NICE);
	for (size_t i = 0; i <= feeds->count; i++) {
		fds[i].fd = i < feeds->count ? feeds->items[i]->fd : pipeline->wake_fd;
		fds[i].events = POLLIN;
	}
	for (bool last = false; !last;) {
		wait_for_feeds(pipeline, fds);
		pthread_mutex_lock(&pipeline->lock);
		last = pipeline->end_time;
		pthread_mutex_unlock(&pipeline->lock);

		uint64_t began = clock_now();

		vec_for_each(feed, feeds)
			(*feed)->drain(*feed, &batch, last);
		pthread_mutex_lock(&pipeline->lock);
		batch_move(&pipeline->queue, &batch);
		pipeline->drained_to = last ? UINT64_MAX : began;
		pthread_mutex_unlock(&pipeline->lock);
		pthread_cond_signal(&pipeline->changed);
	}
	return NULL;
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
					   .lost = { loss->count, loss->cause, loss->until } };
}

static void admit(void *context, struct record *record)
{
	struct pipeline *pipeline = context;
	struct raw_event raw;

	sorter_add(&pipeline->sorter, record->time, record);
	if (!record->feed || !record->feed->sideband)
		return;
	decode(record, &raw);
	if (raw.type < RAW_FORK || raw.type > RAW_MMAP)
		return;
	if (pipeline->sink.snapshot)
		snapshot_reconcile(pipeline->sink.snapshot, &raw);
	resolver_preview(pipeline->sink.resolver, &raw);
}

static struct error *flush_if_due(struct pipeline *pipeline)
{
	uint64_t now = clock_now();

	if (now - pipeline->flushed_at < FLUSH_INTERVAL)
		return NULL;
	pipeline->flushed_at = now;
	return trace_writer_flush(pipeline->sink.writer);
}

static struct error *write_ready(struct pipeline *pipeline)
{
	struct record *record;
	struct raw_event raw;
	bool late;

	for (size_t count = 1; (record = sorter_next(&pipeline->sorter, &late)); count++) {
		decode(record, &raw);
		raw.flags |= late && record->feed ? EVENT_LATE : 0;

		struct error *error = raw.type ? resolver_add(pipeline->sink.resolver, &raw) : NULL;

		record_release(&pipeline->budget, record);
		TRY(error);
		if (count % 256 == 0)
			TRY(flush_if_due(pipeline));
	}
	return flush_if_due(pipeline);
}

static struct error *write_held_back(struct pipeline *pipeline)
{
	struct raw_event raw;

	vec_for_each(feed, pipeline->feeds)
		while ((*feed)->finish && (*feed)->finish(*feed, pipeline->end_time, &raw))
			TRY(resolver_add(pipeline->sink.resolver, &raw));
	return NULL;
}

/*
 * Waits for a pass after @drained_to. The first must also have begun after the release, so that
 * it holds all that happened while the snapshot was read. False if there will never be a sink.
 */
static bool take_queue(struct pipeline *pipeline, struct batch *batch, uint64_t *drained_to)
{
	pthread_mutex_lock(&pipeline->lock);
	while (pipeline->drained_to != UINT64_MAX &&
	       (!pipeline->released_at ||
		pipeline->drained_to <= MAX(*drained_to, pipeline->released_at)))
		pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	batch_move(batch, &pipeline->queue);
	*drained_to = pipeline->drained_to;

	bool released = pipeline->released_at;

	pthread_mutex_unlock(&pipeline->lock);
	return released;
}

static struct error *work_until_end(struct pipeline *pipeline)
{
	AUTO(batch_deinit) struct batch batch = { .budget = &pipeline->budget };
	struct pipeline_sink *sink = &pipeline->sink;

	for (uint64_t drained_to = 0; drained_to != UINT64_MAX;) {
		if (!take_queue(pipeline, &batch, &drained_to))
			return NULL;
		resolver_poll(sink->resolver);
		batch_unpack(&batch, admit, pipeline);
		if (sink->snapshot)
			TRY(snapshot_emit(take(sink->snapshot), sink->resolver, sink->start_time));
		sorter_advance(&pipeline->sorter, drained_to - MIN(drained_to, ORDER_WINDOW));
		TRY(write_ready(pipeline));
	}
	return write_held_back(pipeline);
}

static void *work(void *argument)
{
	struct pipeline *pipeline = argument;

	become("kt-resolve", WORKER_NICE);
	pipeline->error = work_until_end(pipeline);
	eventfd_write(pipeline->done_fd, 1);
	return NULL;
}

static int start_threads(struct pipeline *pipeline)
{
	if (pipeline->wake_fd < 0 || pipeline->done_fd < 0)
		return errno;

	int failure = pthread_create(&pipeline->drainer, NULL, drain, pipeline);

	if (failure)
		return failure;
	failure = pthread_create(&pipeline->worker, NULL, work, pipeline);
	pipeline->threads = failure ? 1 : 2;
	return failure;
}

struct error *pipeline_start(const struct feeds *feeds, struct pipeline **result)
{
	struct pipeline *pipeline = mem_new(struct pipeline);
	size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	size_t memory = memory_limit();

	pipeline->feeds = feeds;
	pipeline->budget.limit =
		MIN(BUDGET_BASE + BUDGET_PER_CPU * cpus, MIN(BUDGET_MAX, memory / 8));
	pipeline->queue.budget = &pipeline->budget;
	pipeline->flushed_at = clock_now();
	pthread_mutex_init(&pipeline->lock, NULL);
	pthread_cond_init(&pipeline->changed, NULL);
	pipeline->wake_fd = eventfd(0, EFD_CLOEXEC);
	pipeline->done_fd = eventfd(0, EFD_CLOEXEC);

	int failure = start_threads(pipeline);

	if (failure)
		return error_first(error_errno(failure, "cannot start the recorder's threads"),
				   pipeline_finish(pipeline));
	*result = pipeline;
	return NULL;
}

void pipeline_release(struct pipeline *pipeline, const struct pipeline_sink *sink)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->sink = *sink;
	pipeline->released_at = clock_now();
	pthread_mutex_unlock(&pipeline->lock);
	eventfd_write(pipeline->wake_fd, 1);
}

void pipeline_stop(struct pipeline *pipeline, uint64_t end_time)
{
	pthread_mutex_lock(&pipeline->lock);
	if (!pipeline->end_time)
		pipeline->end_time = end_time;
	pthread_mutex_unlock(&pipeline->lock);
	eventfd_write(pipeline->wake_fd, 1);
}

int pipeline_done_fd(const struct pipeline *pipeline)
{
	return pipeline->done_fd;
}

struct error *pipeline_finish(struct pipeline *pipeline)
{
	struct record *record;
	bool late;

	pipeline_stop(pipeline, clock_now());
	if (pipeline->threads > 0)
		pthread_join(pipeline->drainer, NULL);
	if (pipeline->threads > 1)
		pthread_join(pipeline->worker, NULL);

	struct error *error = pipeline->error;

	sorter_advance(&pipeline->sorter, UINT64_MAX);
	while ((record = sorter_next(&pipeline->sorter, &late)))
		record_release(&pipeline->budget, record);
	sorter_deinit(&pipeline->sorter);
	batch_deinit(&pipeline->queue);
	pthread_mutex_destroy(&pipeline->lock);
	pthread_cond_destroy(&pipeline->changed);
	fd_close(&pipeline->wake_fd);
	fd_close(&pipeline->done_fd);
	free(pipeline);
	return error;
}
