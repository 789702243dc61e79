/*
 * hits COUNT: hits test:hit that often, and prints the nanoseconds that one hit took.
 * hits COUNT wait: makes a thread and waits for a line of input. Then COUNT hits come from each of
 * main (1), that thread (2), a new thread (3) and a child (4), which pass those numbers.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/sdt/probes.h"

static long count;
static pthread_barrier_t gate;

NOINLINE void inner(long who, long number)
{
	STAP_PROBE2(test, hit, who, number);
}

NOINLINE void *outer(void *who)
{
	for (long i = 0; i < count; i++)
		inner((long)who, i);
	return NULL;
}

static void *early_thread(void *who)
{
	pthread_barrier_wait(&gate);
	return outer(who);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int family(void)
{
	pthread_t early, late;

	pthread_barrier_init(&gate, NULL, 2);
	pthread_create(&early, NULL, early_thread, (void *)2);
	getchar();
	pthread_barrier_wait(&gate);
	outer((void *)1);
	pthread_create(&late, NULL, outer, (void *)3);
	pthread_join(early, NULL);
	pthread_join(late, NULL);
	if (fork())
		return wait(NULL) < 0;
	outer((void *)4);
	return 0;
}

int main(int argc, char **argv)
{
	/* Makes stacks large, and puts main's caller beyond what is copied under pressure. */
	char *padding = __builtin_alloca(getenv("DEEP") ? 24576 : 2048);

	__asm__ volatile("" : : "r"(padding));
	count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	if (argc > 2)
		return family();

	double start = now();

	outer((void *)1);
	printf("%.0f\n", (now() - start) / (double)(count ?: 1));
	return 0;
}
