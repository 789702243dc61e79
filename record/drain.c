#include "record/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "format/base/io.h"
#include "format/base/map.h"
#include "format/base/pool.h"

/* Against many busy threads, a fair share of the CPU would lose most of their events. */
#define DRAIN_NICE (-20)

struct drain {
	struct drains *owner;
	struct feeds feeds;
	int wake_fd;
	pthread_t thread;
	uint64_t drained_to; /* when its last whole pass began; under the owner's lock */
};

struct drains {
	const struct feeds *feeds;
	void (*notify)(void *context);
	void *context;
	VEC(struct drain) groups;
	size_t started;
	int interval_ms;
	atomic_bool stopping;

	pthread_mutex_t lock; /* for the rest */
	struct batch queue;
	size_t stopped;
	bool ended;
	uint64_t cpu_time;
};

static void wait_for_feeds(const struct drain *drain, struct pollfd *fds)
{
	const size_t count = drain->feeds.count;
	eventfd_t ignored;

	poll(fds, count + 1, drain->owner->interval_ms);
	if (fds[count].revents)
		eventfd_read(drain->wake_fd, &ignored);
	/* A feed that has hung up would wake us without end; the timer still drains it. */
	for (size_t i = 0; i < count; i++)
		if (fds[i].revents & (POLLHUP | POLLERR | POLLNVAL))
			fds[i].fd = -1;
}

static void make_pass(struct drain *drain, struct batch *batch, bool last)
{
	struct drains *drains = drain->owner;
	const uint64_t began = clock_now();

	vec_for_each(feed, last ? drains->feeds : &drain->feeds)
		(*feed)->drain(*feed, batch, last);
	batch->last_pass = began;
	pthread_mutex_lock(&drains->lock);
	batch_move(&drains->queue, batch);
	drain->drained_to = began;
	drains->ended = last;
	pthread_mutex_unlock(&drains->lock);
	drains->notify(drains->context);
}

static void *run_drain(void *argument)
{
	struct drain *drain = argument;
	struct drains *drains = drain->owner;
	const struct feeds *feeds = &drain->feeds;
	AUTO_FREE struct pollfd *fds = mem_zalloc(feeds->count + 1, sizeof(*fds));
	AUTO(batch_deinit) struct batch batch = { .budget = drains->queue.budget };

	thread_set_up("kt-drain", DRAIN_NICE);
	for (size_t i = 0; i <= feeds->count; i++) {
		fds[i].fd = i < feeds->count ? feeds->items[i]->fd : drain->wake_fd;
		fds[i].events = POLLIN;
	}
	for (wait_for_feeds(drain, fds); !drains->stopping; wait_for_feeds(drain, fds))
		make_pass(drain, &batch, false);

	pthread_mutex_lock(&drains->lock);

	const bool is_last = ++drains->stopped == drains->groups.count;

	drains->cpu_time += thread_cpu_time();
	pthread_mutex_unlock(&drains->lock);
	/*
	 * One thread makes the last pass over all feeds, since one may fill a later one's buffer.
	 */
	if (is_last)
		make_pass(drain, &batch, true);
	return NULL;
}

static void plan_groups(struct drains *drains, unsigned cpus_per_thread)
{
	AUTO(map_deinit) struct map numbers = { 0 };

	vec_for_each(feed, drains->feeds) {
		const uint64_t group = (*feed)->cpu / cpus_per_thread;

		if (!map_get(&numbers, group))
			map_put(&numbers, group, numbers.count + 1);
		vec_push(&vec_slot(&drains->groups, map_get(&numbers, group) - 1)->feeds, *feed);
	}
	if (!drains->groups.count)
		vec_push(&drains->groups, (struct drain){ 0 });
	vec_for_each(drain, &drains->groups) {
		drain->owner = drains;
		drain->wake_fd = -1;
	}
}

/* Returns 0 or an errno. */
static int start_threads(struct drains *drains)
{
	vec_for_each(drain, &drains->groups) {
		drain->wake_fd = eventfd(0, EFD_CLOEXEC);
		if (drain->wake_fd < 0)
			return errno;

		const int failure = pthread_create(&drain->thread, NULL, run_drain, drain);

		if (failure)
			return failure;
		drains->started++;
	}
	return 0;
}

struct error *drains_start(const struct feeds *feeds, unsigned cpus_per_thread,
			   struct budget *budget, void (*notify)(void *context), void *context,
			   struct drains **result)
{
	struct drains *drains = mem_new(struct drains);

	drains->feeds = feeds;
	drains->interval_ms = feeds_interval_ms(feeds);
	drains->notify = notify;
	drains->context = context;
	drains->queue.budget = budget;
	pthread_mutex_init(&drains->lock, NULL);
	plan_groups(drains, cpus_per_thread);

	const int failure = start_threads(drains);

	if (failure) {
		drains_join(drains);
		drains_destroy(drains);
		return error_errno(failure, "cannot start the recorder's threads");
	}
	*result = drains;
	return NULL;
}

void drains_hurry(struct drains *drains)
{
	vec_for_each(drain, &drains->groups)
		eventfd_write(drain->wake_fd, 1);
}

void drains_stop(struct drains *drains)
{
	drains->stopping = true;
	drains_hurry(drains);
}

uint64_t drains_take(struct drains *drains, struct batch *batch)
{
	uint64_t drained_to = UINT64_MAX;

	pthread_mutex_lock(&drains->lock);
	if (batch)
		batch_move(batch, &drains->queue);
	vec_for_each(drain, &drains->groups)
		if (!drains->ended)
			drained_to = MIN(drained_to, drain->drained_to);
	pthread_mutex_unlock(&drains->lock);
	return drained_to;
}

uint64_t drains_join(struct drains *drains)
{
	drains_stop(drains);
	for (; drains->started; drains->started--)
		pthread_join(drains->groups.items[drains->started - 1].thread, NULL);
	return drains->cpu_time;
}

void drains_destroy(struct drains *drains)
{
	vec_for_each(drain, &drains->groups) {
		fd_close(&drain->wake_fd);
		vec_deinit(&drain->feeds);
	}
	vec_deinit(&drains->groups);
	batch_deinit(&drains->queue);
	pthread_mutex_destroy(&drains->lock);
	free(drains);
}
