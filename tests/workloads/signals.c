/*
 * signals handled|ignored|segv|term|kill|pipe: takes signals of several origins, or dies in one
 * way. signals count: prints "ready", waits for a signal and any repeat of it, and prints how many
 * came.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BAD_ADDRESS 0x1230

static void ignore(int signal)
{
	(void)signal;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void take_all(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	sigset_t all, none;
	timer_t timer;

	for (int number = 1; number <= SIGRTMAX; number++)
		signal(number, ignore);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &none);
	kill(getpid(), SIGUSR1);
	sigsuspend(&none);
	raise(SIGUSR2);
	sigsuspend(&none);
	sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_ptr = (void *)42 });
	sigsuspend(&none);
	timer_create(CLOCK_MONOTONIC, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL);
	sigsuspend(&none);
	if (!fork())
		_exit(7);
	sigsuspend(&none);
	wait(NULL);
}

__attribute__((noinline)) static void crash(void)
{
	volatile int *volatile nowhere = (int *)BAD_ADDRESS;

	*nowhere = 1;
}

static void break_pipe(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	if (pipe(ends) || close(ends[0]) || write(ends[1], "x", 1) < 0)
		exit(1);
}

static void take_ignored(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	if (pipe(ends) || close(ends[0]) || write(ends[1], "x", 1) >= 0)
		exit(1);
	if (!fork())
		_exit(7);
	wait(NULL);
}

static volatile sig_atomic_t received;

static void count(__attribute__((unused)) int number)
{
	received++;
}

static int count_arrivals(void)
{
	const int numbers[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGRTMIN };
	struct timespec linger = { 0, 150 * 1000 * 1000 };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
		signal(numbers[i], count);
	puts("ready");
	fflush(stdout);
	while (!received)
		nanosleep(&(struct timespec){ 0, 1000 * 1000 }, NULL);
	while (nanosleep(&linger, &linger))
		continue;
	printf("%d\n", received);
	return 0;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(way, "count"))
		return count_arrivals();
	if (!strcmp(way, "handled")) {
		take_all();
		return 3;
	}
	if (!strcmp(way, "ignored")) {
		take_ignored();
		return 0;
	}
	pthread_create(&thread, NULL, idle, NULL);
	if (!strcmp(way, "segv"))
		crash();
	else if (!strcmp(way, "pipe"))
		break_pipe();
	else
		kill(getpid(), strcmp(way, "kill") ? SIGTERM : SIGKILL);
	idle(NULL);
}
