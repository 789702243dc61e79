/*
 * flow SCENE [COUNT]: enters and leaves functions in every way that C has, and prints the results.
 * `many` prints the nanoseconds that a call takes.
 */
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/func/probed.h"

PROBED int recurse(int depth)
{
	return depth ? opaque(recurse(depth - 1)) + 1 : 0;
}

PROBED int tail_callee(int number)
{
	return number * 2;
}

PROBED int tail_caller(int number)
{
	return tail_callee(number + 1);
}

/* Its loop begins at its first instruction. */
PROBED void count_down(volatile int *left)
{
	while (--*left)
		;
}

static jmp_buf escape;

PROBED int maybe_jump(int number)
{
	if (number % 2)
		longjmp(escape, 1);
	return number;
}

static ucontext_t outer, inner;

PROBED int switch_away(ucontext_t *from, ucontext_t *to, int number)
{
	swapcontext(from, to);
	return number;
}

static void coroutine(void)
{
	printf("%d\n", switch_away(&inner, &outer, 2));
}

PROBED int count_frames(void)
{
	void *frames[64];

	return opaque(backtrace(frames, 64));
}

PROBED int nap(int milliseconds, int result)
{
	usleep(1000 * milliseconds);
	return result;
}

PROBED int step(int number)
{
	return number + 1;
}

static void *take_steps(void *count)
{
	for (int i = 0; i < *(int *)count;)
		i = step(i);
	return NULL;
}

PROBED void leave(const char *program)
{
	if (program)
		execlp(program, program, NULL);
	else
		exit(0);
	perror(program);
	__asm__ volatile(""); /* keeps that from becoming a tail call */
}

PROBED void jumps(void)
{
	static char stack[256 * 1024];
	int left = 5;

	printf("%d\n", recurse(100));
	printf("%d\n", tail_caller(10));
	printf("%d\n", tail_callee(1));
	count_down(&left);
	for (volatile int i = 0; i < 6; i++)
		if (!setjmp(escape))
			printf("%d\n", maybe_jump(i));
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	printf("%d\n", switch_away(&outer, &inner, 1));
	swapcontext(&outer, &inner);
	printf("%d\n", count_frames());
}

static void run_threads(int count)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, take_steps, &count);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void time_steps(int count)
{
	struct timespec used;

	take_steps(&count);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	printf("%.0f\n", ((double)used.tv_sec * 1e9 + (double)used.tv_nsec) / count);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	const int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;

	if (!strcmp(scene, "jumps")) {
		jumps();
	} else if (!strcmp(scene, "threads")) {
		run_threads(count);
	} else if (!strcmp(scene, "many")) {
		time_steps(count);
	} else if (!strcmp(scene, "naps")) {
		printf("%d\n", nap(0, 1));
		printf("%d\n", nap(0, -2));
		printf("%d\n", nap(count, 3));
	} else if (!strcmp(scene, "lines")) {
		for (int i = 0; getchar() != EOF; i++)
			dprintf(STDOUT_FILENO, "%d\n", step(i));
	}
	leave(!strcmp(scene, "exec") ? "true" : NULL);
	return 1;
}
