/*
 * phases time|rounds AMOUNT...: spends the first amount in phase_0(), the next in phase_1(), and so
 * on. "time" is in milliseconds of CPU, which a busy machine hardly changes; "rounds" is a fixed
 * amount of work. The 21st amount goes to a clone of phase_0(), as a compiler might name it.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ROUND 100000

static bool by_time;

static long used_us(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/* Each has a factor of its own, so that the compiler cannot merge them. */
#define PHASE(number)                                                         \
	__attribute__((noinline)) void phase_##number(long amount)            \
	{                                                                     \
		long end = by_time ? used_us() + amount * 1000 : 0;           \
		volatile uint64_t state = 1;                                  \
                                                                              \
		while (by_time ? used_us() < end : amount-- > 0)              \
			for (int i = 0; i < ROUND; i++)                       \
				state = state * (1000003 + 2 * (number)) + 1; \
	}

/* clang-format off */
#define EACH_PHASE(X) \
	X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) \
	X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20)
/* clang-format on */

void phase_20(long amount) __asm__("phase_0.isra.0");

EACH_PHASE(PHASE)

#define LISTED(number) phase_##number,

int main(int argc, char **argv)
{
	static void (*const phases[])(long) = { EACH_PHASE(LISTED) };

	if (argc < 2 || (size_t)argc - 2 > sizeof(phases) / sizeof(*phases))
		return 2;
	by_time = !strcmp(argv[1], "time");
	for (int i = 2; i < argc; i++) {
		long amount = strtol(argv[i], NULL, 10);

		if (amount)
			phases[i - 2](amount);
	}
	return 0;
}
