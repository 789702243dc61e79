#include "format/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "format/base/vec.h"

struct pool {
	const char *name;
	int nice;
	VEC(pthread_t) threads;

	pthread_mutex_t lock;
	pthread_cond_t submitted, finished;
	STAILQ_HEAD(, work) queue;
	size_t unfinished;
	bool closing;
};

void thread_set_up(const char *name, int nice)
{
	pthread_setname_np(pthread_self(), name);
	if (nice)
		setpriority(PRIO_PROCESS, gettid(), nice);
}

static void *serve(void *argument)
{
	struct pool *pool = argument;

	thread_set_up(pool->name, pool->nice);
	pthread_mutex_lock(&pool->lock);
	for (;;) {
		struct work *work = STAILQ_FIRST(&pool->queue);

		if (work) {
			STAILQ_REMOVE_HEAD(&pool->queue, link);
			pthread_mutex_unlock(&pool->lock);
			work->run(work);
			pthread_mutex_lock(&pool->lock);
			pool->unfinished--;
			pthread_cond_broadcast(&pool->finished);
		} else if (pool->closing) {
			break;
		} else {
			pthread_cond_wait(&pool->submitted, &pool->lock);
		}
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pool *pool_create(const char *name, unsigned threads, int nice)
{
	struct pool *pool = mem_new(struct pool);
	pthread_t thread;

	pool->name = name;
	pool->nice = nice;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->submitted, NULL);
	pthread_cond_init(&pool->finished, NULL);
	STAILQ_INIT(&pool->queue);
	while (pool->threads.count < threads && !pthread_create(&thread, NULL, serve, pool))
		vec_push(&pool->threads, thread);
	return pool;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->submitted);
	vec_for_each(thread, &pool->threads)
		pthread_join(*thread, NULL);
	vec_deinit(&pool->threads);
	pthread_cond_destroy(&pool->submitted);
	pthread_cond_destroy(&pool->finished);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

void pool_submit(struct pool *pool, struct work *work)
{
	if (!pool->threads.count) {
		work->run(work);
		return;
	}
	pthread_mutex_lock(&pool->lock);
	STAILQ_INSERT_TAIL(&pool->queue, work, link);
	pool->unfinished++;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->submitted);
}

void pool_wait(struct pool *pool, size_t most)
{
	pthread_mutex_lock(&pool->lock);
	while (pool->unfinished > most)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

uint64_t pool_cpu_time(const struct pool *pool)
{
	uint64_t total = 0;
	clockid_t clock;

	vec_for_each(thread, &pool->threads)
		if (!pthread_getcpuclockid(*thread, &clock))
			total += read_clock(clock);
	return total;
}

uint64_t thread_cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

unsigned usable_cpus(void)
{
	cpu_set_t set;

	/* This fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(set), &set))
		return sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&set);
}
