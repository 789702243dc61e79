/*
 * One slow request among quick ones. It waits for a lock, whose holder waits on a pipe for a busy
 * process. A request starts with getppid() and ends with getpgid().
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;
static int orders[2], results[2];

DISTINCT static void crunch(void)
{
	BURN(300);
}

static int serve_order(void)
{
	char byte;

	prctl(PR_SET_NAME, "cruncher");
	if (read(orders[0], &byte, 1) != 1)
		return 1;
	crunch();
	return write(results[1], &byte, 1) != 1;
}

DISTINCT static void *refill(void *unused)
{
	char byte;

	prctl(PR_SET_NAME, "holder");
	pthread_mutex_lock(&table_lock);
	pthread_barrier_wait(&held);
	if (read(results[0], &byte, 1) != 1)
		exit(1);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

DISTINCT static void lookup(int places_order)
{
	getppid();
	if (places_order && write(orders[1], "", 1) != 1)
		exit(1);
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	getpgid(0);
}

int main(void)
{
	pthread_t holder;

	if (pipe(orders) || pipe(results))
		return 1;
	if (!fork())
		return serve_order();
	for (int i = 0; i < 100; i++)
		lookup(0);
	pthread_barrier_init(&held, NULL, 2);
	pthread_create(&holder, NULL, refill, NULL);
	pthread_barrier_wait(&held);
	lookup(1);
	pthread_join(holder, NULL);
	return wait(NULL) < 0;
}
