/* shapes SHAPE [MILLISECONDS]: burns CPU time under one kind of stack that is hard to walk. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static long budget_ms = 80;
static volatile long sink;

DISTINCT void leaf(void)
{
	BURN(budget_ms);
}

/* Needs no frame, so a compiler gives it none even when asked for frame pointers. */
DISTINCT void bare_leaf(void)
{
	for (int i = 0; i < 500000; i++)
		__asm__ volatile("");
}

#define REPEAT for (long end = cpu_ms() + budget_ms; cpu_ms() < end;)

DISTINCT void bare(void)
{
	REPEAT bare_leaf();
}

/* The kernel's copy of a stack stops at a page that was never touched. */
#define WITH_FRAME(size)                                \
	char frame[size];                               \
	memset(frame, 1, sizeof(frame));                \
	__asm__ volatile("" : : "r"(frame) : "memory"); \
	leaf()

DISTINCT void large(void)
{
	WITH_FRAME(20 << 10);
}

DISTINCT void huge(void)
{
	WITH_FRAME(48 << 10);
}

DISTINCT void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	sink++;
}

DISTINCT void deep(void)
{
	recurse(300);
}

/* Both over-aligned and of varying size: its frame is described by DWARF expressions. */
DISTINCT void realigned(void)
{
	_Alignas(256) char aligned[256];
	char *varying = __builtin_alloca(100 + sink);

	__asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
	leaf();
}

DISTINCT void handler(int number)
{
	leaf();
	sink += number;
}

DISTINCT void interrupted(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

DISTINCT void on_other_stack(void)
{
	static char other[64 << 10];

	sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof(other) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

DISTINCT int compare(const void *a, const void *b)
{
	leaf();
	return a != b;
}

DISTINCT void called_back(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

DISTINCT void ask_time(void)
{
	struct timespec now;

	REPEAT for (int i = 0; i < 20000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

DISTINCT void call_library(void)
{
	REPEAT for (int i = 0; i < 100000; i++) sink += abs(i);
}

DISTINCT void call_kernel(void)
{
	REPEAT for (int i = 0; i < 2000; i++) getppid();
}

DISTINCT void *thread_main(void *unused)
{
	leaf();
	return unused;
}

DISTINCT void threaded(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, thread_main, NULL))
		pthread_join(thread, NULL);
}

/* If "gate" is a FIFO, this waits until something opens it for writing. */
DISTINCT void *crowd_main(void *unused)
{
	close(open("gate", O_RDONLY));
	leaf();
	return unused;
}

DISTINCT void crowd(void)
{
	pthread_t threads[200];

	for (int i = 0; i < 200; i++)
		if (pthread_create(&threads[i], NULL, crowd_main, NULL))
			exit(1);
	for (int i = 0; i < 200; i++)
		pthread_join(threads[i], NULL);
}

#define SHAPE(function)             \
	{                           \
#function, function \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { SHAPE(bare),	    SHAPE(large),	   SHAPE(huge),
		       SHAPE(deep),	    SHAPE(realigned),	   SHAPE(interrupted),
		       SHAPE(called_back),  SHAPE(on_other_stack), SHAPE(ask_time),
		       SHAPE(call_library), SHAPE(call_kernel),	   SHAPE(threaded),
		       SHAPE(crowd) };

	if (argc > 2)
		budget_ms = strtol(argv[2], NULL, 10);
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
