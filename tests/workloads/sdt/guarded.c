/*
 * Probes that fire only while their semaphores are raised: first thing in main, and in a child.
 * With an argument it answers each line of input with the semaphores, after firing what it may.
 */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/sdt/probes.h"

volatile unsigned short test_inside_semaphore __attribute__((section(".probes")));
volatile unsigned short test_outside_semaphore __attribute__((section(".data")));
volatile unsigned short test_beyond_semaphore;

static NOINLINE void fire(int number)
{
	if (test_inside_semaphore)
		STAP_PROBE1(test, inside, number);
	if (test_outside_semaphore)
		STAP_PROBE1(test, outside, number);
	if (test_beyond_semaphore)
		STAP_PROBE1(test, beyond, number);
}

int main(int argc, char **argv)
{
	char line[16];

	fire(1);
	if (argc > 1) {
		while (fgets(line, sizeof(line), stdin)) {
			fire(3);
			printf("%d %d\n", test_inside_semaphore, test_outside_semaphore);
			fflush(stdout);
		}
		return 0;
	}
	(void)argv;
	if (fork())
		return wait(NULL) < 0;
	fire(2);
	return 0;
}
