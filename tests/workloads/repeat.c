/*
 * repeat write COUNT: writes a byte to /dev/null COUNT times.
 * repeat tick COUNT:  calls lseek(-1, N) for N = 0, 1, ... every 10 ms, and prints N.
 * repeat nap COUNT:   sleeps COUNT times for 50 ms in nap().
 * repeat fork COUNT:  starts COUNT children in turn; child N names itself "cN" and calls getppid.
 * repeat churn COUNT: keeps starting threads that each call lseek(-1, N) once, for N below COUNT.
 * repeat seek COUNT BURST: calls lseek(-1, N) for N = 0, 1, ..., naps for a millisecond after each
 *     BURST of calls, and prints how many it made. A trace shows which it lacks, or has twice. With
 *     a COUNT of 0 it goes on until a file called "stop" exists.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void nap(void)
{
	usleep(50000);
}

static void fork_child(long number)
{
	char name[24];

	if (fork()) {
		wait(NULL);
		return;
	}
	snprintf(name, sizeof(name), "c%ld", number);
	prctl(PR_SET_NAME, name);
	getppid();
	_exit(0);
}

static void *seek_once(void *number)
{
	usleep(20000);
	lseek(-1, (long)number, SEEK_SET);
	return NULL;
}

static int step(const char *mode, long number, int null)
{
	pthread_t thread;

	if (!strcmp(mode, "write"))
		return write(null, "", 1) != 1;
	if (!strcmp(mode, "tick")) {
		lseek(-1, number, SEEK_SET);
		printf("%ld\n", number);
		fflush(stdout);
		return usleep(10000);
	}
	if (!strcmp(mode, "churn"))
		return pthread_create(&thread, NULL, seek_once, (void *)number) ||
		       pthread_detach(thread) || usleep(100);
	if (!strcmp(mode, "fork"))
		fork_child(number);
	else
		nap();
	return 0;
}

static int seek_in_bursts(long count, long burst)
{
	long made = 0;

	while (count ? made < count : made % burst || access("stop", F_OK)) {
		lseek(-1, made++, SEEK_SET);
		if (made % burst == 0)
			usleep(1000);
	}
	printf("%ld\n", made);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "seek"))
		return seek_in_bursts(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));

	int null = open("/dev/null", O_WRONLY);
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	for (long i = 0; i < count; i++)
		if (step(argv[1], i, null))
			return 1;
	return !count;
}
