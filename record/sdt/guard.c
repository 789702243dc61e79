#include "record/sdt/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

struct guard {
	struct uprobes *uprobes;
	VEC(int) leased;
	pthread_t thread;
	sem_t ready;
	bool stopping;
};

/* A filesystem without leases, or a file that is already open for writing, goes unguarded. */
static void take_leases(struct guard *guard)
{
	const struct f_owner_ex self = { F_OWNER_TID, gettid() };
	int previous = -1;

	vec_for_each(link, &guard->uprobes->links) {
		if (link->file != previous && !fcntl(link->file, F_SETOWN_EX, &self) &&
		    !fcntl(link->file, F_SETLEASE, F_RDLCK))
			vec_push(&guard->leased, link->file);
		previous = link->file;
	}
}

static void give_way(struct guard *guard)
{
	size_t kept = 0;

	vec_for_each(file, &guard->leased) {
		if (fcntl(*file, F_GETLEASE) == F_RDLCK) {
			guard->leased.items[kept++] = *file;
			continue;
		}
		uprobes_detach(guard->uprobes, *file);
		fcntl(*file, F_SETLEASE, F_UNLCK);
	}
	guard->leased.count = kept;
}

static void *guard_run(void *context)
{
	struct guard *guard = context;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	take_leases(guard);
	sem_post(&guard->ready);
	while (!__atomic_load_n(&guard->stopping, __ATOMIC_ACQUIRE)) {
		sigwaitinfo(&signals, NULL);
		give_way(guard);
	}
	vec_for_each(file, &guard->leased)
		fcntl(*file, F_SETLEASE, F_UNLCK);
	return NULL;
}

struct guard *guard_start(struct uprobes *uprobes)
{
	AUTO_FREE struct guard *guard = mem_new(struct guard);

	guard->uprobes = uprobes;
	sem_init(&guard->ready, false, 0);
	if (pthread_create(&guard->thread, NULL, guard_run, guard))
		return NULL;
	while (sem_wait(&guard->ready) && errno == EINTR)
		;
	return take(guard);
}

void guard_stop(struct guard *guard)
{
	if (!guard)
		return;
	__atomic_store_n(&guard->stopping, true, __ATOMIC_RELEASE);
	pthread_kill(guard->thread, SIGIO);
	pthread_join(guard->thread, NULL);
	sem_destroy(&guard->ready);
	vec_deinit(&guard->leased);
	free(guard);
}
