/*
 * stalls SCENE [MILLISECONDS]: a program that is slow for one planted reason, among threads that
 * merely idle.
 *
 *   convoy  four workers queue for a lock that a flusher holds across a sleep
 *   hog     a victim shares its CPU with a hog
 *   fsync   a journal is written and synced, in the current folder
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

#define THREADS_MAX 16

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_has_work = PTHREAD_COND_INITIALIZER;
static atomic_bool stop;

static pthread_t threads[THREADS_MAX];
static int thread_count;

static void must(long result, const char *what)
{
	if (result >= 0)
		return;
	perror(what);
	exit(1);
}

static void start(void *(*body)(void *), const char *name, int copies)
{
	while (copies--)
		must(-pthread_create(&threads[thread_count++], NULL, body, (void *)name), name);
}

static void *pool(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_mutex_lock(&pool_lock);
	while (!stop)
		pthread_cond_wait(&pool_has_work, &pool_lock);
	pthread_mutex_unlock(&pool_lock);
	return NULL;
}

static DISTINCT void lookup(void)
{
	pthread_mutex_lock(&cache_lock);
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("");
	pthread_mutex_unlock(&cache_lock);
}

static DISTINCT void flush_stats(void)
{
	pthread_mutex_lock(&cache_lock);
	usleep(100000);
	pthread_mutex_unlock(&cache_lock);
}

static DISTINCT void render(void)
{
	BURN(1);
}

static void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	while (!stop) {
		lookup();
		render();
		usleep(10000);
	}
	return NULL;
}

static void *flusher(void *name)
{
	pthread_setname_np(pthread_self(), name);
	while (!stop) {
		usleep(30000);
		flush_stats();
	}
	return NULL;
}

static void *spinner(void *name)
{
	pthread_setname_np(pthread_self(), name);
	while (!stop)
		BURN(1);
	return NULL;
}

static DISTINCT void commit_journal(int fd)
{
	static char block[4 << 20];

	memset(block, 'x', sizeof(block));
	must(pwrite(fd, block, sizeof(block), 0), "pwrite");
	must(fsync(fd), "fsync");
}

static void *journal(void *name)
{
	int fd = open("journal", O_WRONLY | O_CREAT, 0600);

	pthread_setname_np(pthread_self(), name);
	must(fd, "journal");
	while (!stop)
		commit_journal(fd);
	close(fd);
	return NULL;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	must(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	start(pool, "pool", 6);
	if (!strcmp(scene, "convoy")) {
		start(flusher, "flusher", 1);
		start(worker, "worker", 4);
	} else if (!strcmp(scene, "hog")) {
		stay_on_this_cpu();
		start(spinner, "hog", 1);
		start(spinner, "victim", 1);
	} else if (!strcmp(scene, "fsync")) {
		start(journal, "journal", 1);
	} else {
		fprintf(stderr, "usage: stalls convoy|hog|fsync [MILLISECONDS]\n");
		return 2;
	}
	usleep(1000 * (argc > 2 ? strtol(argv[2], NULL, 10) : 1000));
	pthread_mutex_lock(&pool_lock);
	stop = true;
	pthread_cond_broadcast(&pool_has_work);
	pthread_mutex_unlock(&pool_lock);
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
	return 0;
}
