/* Burning CPU time in the function that asks for it, with no call that could take its samples. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* Keeps a function whole, under its own name, with the calls that the source shows. */
#if __has_attribute(noipa)
#define DISTINCT __attribute__((noipa))
#else
#define DISTINCT __attribute__((noinline))
#endif

/* Where samples must be taken more slowly, BURN_SLOWDOWN makes each millisecond that many. */
static long burn_slowdown = 1;

__attribute__((constructor)) static void burn_init(void)
{
	burn_slowdown = strtol(getenv("BURN_SLOWDOWN") ?: "1", NULL, 10) ?: 1;
}

static inline long cpu_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (used.tv_sec * 1000 + used.tv_nsec / 1000000) / burn_slowdown;
}

#define BURN(ms)                                                    \
	for (long burn_end = cpu_ms() + (ms); cpu_ms() < burn_end;) \
		for (int burn_i = 0; burn_i < 500000; burn_i++)     \
	__asm__ volatile("")
