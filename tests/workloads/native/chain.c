/*
 * Burns CPU time in leaf(), which middle() calls from main(), from a thread and, where the C
 * library has them, from a fiber.
 */
#include <pthread.h>
#include <ucontext.h>

#include "tests/workloads/burn.h"

DISTINCT void leaf(void)
{
	BURN(100);
}

DISTINCT void middle(void)
{
	leaf();
}

DISTINCT void *in_thread(void *argument)
{
	middle();
	return argument;
}

DISTINCT void in_fiber(void)
{
	middle();
}

int main(void)
{
	pthread_t thread;

	middle();
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
#ifdef __GLIBC__
	static char stack[16384];
	ucontext_t fiber, home;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, in_fiber, 0);
	swapcontext(&home, &fiber);
#endif
	return 0;
}
