/* leaderless: its first thread exits at once; a second burns and hits a probe until killed. */
#include <pthread.h>
#include <sys/sdt.h>

#include "tests/workloads/burn.h"

DISTINCT static void *survivor(void *argument)
{
	for (;;) {
		BURN(2);
		DTRACE_PROBE(test, alive);
	}
	return argument;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, survivor, NULL))
		return 1;
	pthread_exit(NULL);
}
