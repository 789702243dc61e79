/*
 * threads COUNT MILLISECONDS: starts COUNT idle threads and says "ready". At the first byte on
 * stdin it starts one more, named "latecomer", that calls getppid 100 times and burns that much
 * CPU time in late_work(); then it exits.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *idle(void *unused)
{
	pause();
	return unused;
}

__attribute__((noinline)) void *late_work(void *milliseconds)
{
	struct timespec used;

	pthread_setname_np(pthread_self(), "latecomer");
	for (int i = 0; i < 100; i++)
		getppid();
	do {
		for (volatile int i = 0; i < 200000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < *(long *)milliseconds);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	if (argc != 3)
		return 2;

	long milliseconds = strtol(argv[2], NULL, 10);

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (pthread_create(&thread, &small, idle, NULL))
			return 1;
	puts("ready");
	fflush(stdout);
	if (getchar() == EOF || pthread_create(&thread, NULL, late_work, &milliseconds))
		return 1;
	return pthread_join(thread, NULL);
}
