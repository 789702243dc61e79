/* Threads that take work from one queue, oldest first. Any thread may submit. */
#pragma once

#include <sys/queue.h>

#include "format/base/util.h"

/* Embedded in what it works on. The pool does not touch it once @run has been called. */
struct work {
	void (*run)(struct work *work);
	STAILQ_ENTRY(work) link;
};

struct pool;

/*
 * Starts up to @threads threads called @name. They inherit the caller's priority, or take the
 * niceness @nice if that is not 0 and is allowed. A pool that has no threads, by choice or because
 * none could be started, does each piece of work inside pool_submit().
 */
struct pool *pool_create(const char *name, unsigned threads, int nice);

/* Finishes all work first. Accepts NULL. */
void pool_destroy(struct pool *pool);

void pool_submit(struct pool *pool, struct work *work);

/* Waits until at most @most pieces of work are queued or running. */
void pool_wait(struct pool *pool, size_t most);

/* The CPU time that its threads have used, in nanoseconds. */
uint64_t pool_cpu_time(const struct pool *pool);

/* The same for the calling thread. */
uint64_t thread_cpu_time(void);

/* Names the calling thread, and sets its niceness as pool_create() does. */
void thread_set_up(const char *name, int nice);

/* How many CPUs this process may run on. */
unsigned usable_cpus(void);
