/*
 * rivals KIND WORK [EXTRA [THREADS]]: a fixed amount of work for the gate to compare, in five equal
 * stages. EXTRA, in hundredths of a percent of all the work, is added to stage_3() alone.
 *
 *   arithmetic   independent chains of multiplications, which a busy sibling thread slows
 *   search       binary searches in a table that fits the cache: mispredicted branches
 *   memory       dependent loads all over the 128 MiB of the file rivals.memory: cache misses
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define STAGES 5
#define TABLE_COUNT 16384
#define MEMORY_SIZE (128 << 20)
#define THREADS_MAX 64
#define INLINED static inline __attribute__((always_inline))

static char kind;
static long work, extra;
static uint32_t table[TABLE_COUNT];
static const volatile uint64_t *memory;

INLINED uint64_t next(uint64_t state)
{
	return state * 6364136223846793005U + 1442695040888963407U;
}

INLINED uint64_t multiply(uint64_t state, long count)
{
	uint64_t b = state + 1, c = state + 2, d = state + 3;

	while (count-- > 0) {
		state = next(state) ^ b >> 7;
		b = next(b);
		c = next(c) ^ d >> 9;
		d = next(d);
	}
	return state + b + c + d;
}

INLINED uint64_t search(uint64_t state, long count)
{
	while (count-- > 0) {
		uint32_t key = (state = next(state)) >> 32, low = 0;

		for (uint32_t step = TABLE_COUNT / 2; step; step /= 2)
			if (table[low + step] <= key) {
				low += step;
				/* Keeps the branch from becoming a conditional move. */
				__asm__ volatile("");
			}
		state += low;
	}
	return state;
}

INLINED uint64_t chase(uint64_t state, long count)
{
	while (count-- > 0)
		state = next(state) + memory[(state >> 32) % (MEMORY_SIZE / sizeof(*memory))];
	return state;
}

#define STAGE(number)                                                                              \
	DISTINCT __attribute__((aligned(256))) uint64_t stage_##number(uint64_t state, long count) \
	{                                                                                          \
		if (kind == 'a')                                                                   \
			return multiply(state + (number), count);                                  \
		if (kind == 's')                                                                   \
			return search(state + (number), count);                                    \
		return chase(state + (number), count);                                             \
	}

STAGE(1)
STAGE(2)
STAGE(3)
STAGE(4)
STAGE(5)

static void *run_stages(void *unused)
{
	long each = work / STAGES;
	/* Two builds that read the same addresses would fill the caches for each other. */
	volatile uint64_t state = getpid();

	state = stage_1(state, each);
	state = stage_2(state, each);
	state = stage_3(state, each + work * extra / 10000);
	state = stage_4(state, each);
	state = stage_5(state, each);
	return unused;
}

/* A file, since clearing as much fresh memory would take most of a short run. */
static int map_memory(void)
{
	memory = mmap(NULL, MEMORY_SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE,
		      open("rivals.memory", O_RDONLY), 0);
	return memory == MAP_FAILED ? -1 : 0;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	long count = argc > 4 ? strtol(argv[4], NULL, 10) : 1;

	if (argc < 3 || !strchr("asm", argv[1][0]) || count > THREADS_MAX)
		return 2;
	kind = argv[1][0];
	work = strtol(argv[2], NULL, 10);
	extra = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	for (uint32_t i = 0; i < TABLE_COUNT; i++)
		table[i] = i * (UINT32_MAX / TABLE_COUNT);
	if (kind == 'm' && map_memory())
		return 1;
	for (long i = 1; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_stages, NULL))
			return 1;
	run_stages(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
