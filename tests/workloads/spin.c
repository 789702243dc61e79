/*
 * spin [MILLISECONDS [THREADS]]: burns that much CPU time in each thread, three quarters of it in
 * work() > parse() and a quarter in work() > render() > blend().
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS 100000

static long budget_ms = 300;

/* The volatile local also makes the compiler give each leaf a frame. */
#define CHURN(rounds, factor)                         \
	do {                                          \
		volatile uint64_t state = 1;          \
		for (int i = 0; i < (rounds); i++)    \
			state = state * (factor) + 1; \
	} while (0)

NOINLINE void parse(void)
{
	CHURN(3 * ROUNDS, 1000003);
}

NOINLINE void blend(void)
{
	CHURN(ROUNDS, 1000033);
}

NOINLINE void render(void)
{
	blend();
}

static long used_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

NOINLINE void *work(void *unused)
{
	for (long end = used_ms() + budget_ms; used_ms() < end;) {
		parse();
		render();
	}
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[4096];
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;

	if (argc > 1)
		budget_ms = strtol(argv[1], NULL, 10);
	if (count > 4096)
		return 2;
	for (long i = 1; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 1;
	work(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
