/*
 * Chains of threads, each of which starts the next and ends. After a line of input, the thread
 * that holds each chain hits test:relay once. One missed thread loses its chain for good.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/workloads/sdt/probes.h"

#define CHAINS 4

static _Atomic int finishing;
static sem_t finished;

static void *link_in_chain(void *chain)
{
	pthread_t next;

	if (finishing) {
		STAP_PROBE1(test, relay, chain);
		sem_post(&finished);
	} else if (pthread_create(&next, NULL, link_in_chain, chain) || pthread_detach(next)) {
		abort();
	}
	return NULL;
}

int main(void)
{
	sem_init(&finished, 0, 0);
	for (long chain = 0; chain < CHAINS; chain++)
		link_in_chain((void *)chain);
	puts("running");
	fflush(stdout);
	getchar();
	finishing = 1;
	for (int chain = 0; chain < CHAINS; chain++)
		sem_wait(&finished);
	return 0;
}
