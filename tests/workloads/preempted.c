/*
 * preempted THREADS CALLS CHILDREN [seccomp]: work for the BPF programs while they are preempted.
 *
 * All threads share one CPU with one more that wakes up often, so that on a preemptible kernel they
 * lose it in the middle of a program. Each thread calls lseek CALLS times, with offsets that rise
 * from 1 and are also the results; hits the probe test:pair as often, with a number and its text;
 * and starts CHILDREN processes that each call getpgid once.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_THREADS 64

static long calls, children;

static void *interrupt_others(void *unused)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	for (;;)
		usleep(1000);
	return unused;
}

static void start_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit(syscall(SYS_getpgid, 0) < 0);
	if (child < 0 || waitpid(child, NULL, 0) != child)
		abort();
}

static void *work(void *unused)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (long offset = 1; offset <= calls; offset++) {
		char text[24];

		if (lseek(fd, offset, SEEK_SET) != offset)
			abort();
		snprintf(text, sizeof(text), "%ld", offset);
		DTRACE_PROBE2(test, pair, &text[0], offset);
		if (offset <= children)
			start_child();
	}
	return unused;
}

static void allow_all_by_seccomp(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }))
		abort();
}

static void keep_to_first_cpu(void)
{
	cpu_set_t cpus;
	int first = 0;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	long count = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS], interrupter;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	calls = strtol(argv[2], NULL, 10);
	children = strtol(argv[3], NULL, 10);
	if (argc > 4)
		allow_all_by_seccomp();
	keep_to_first_cpu();
	pthread_create(&interrupter, NULL, interrupt_others, NULL);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
