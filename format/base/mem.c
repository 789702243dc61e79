#include "format/base/mem.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MiB)
#define HEAP_STEP (16 * HUGE_PAGE)
/*
 * The heap's first pages and the lesser mappings stay small. A short run would save 10 ms with huge
 * ones, but lose 50 in a virtual machine that has to ask its host for them.
 */
#define SMALL_HEAP (32 * MiB)
#define POPULATE_SIZE (1 * MiB)
#define LARGE_MAPPING (4 * HUGE_PAGE)
/*
 * Smaller blocks are too frequent to look at. They share the heap, and its advice, with the rest.
 */
#define ADVISED_MIN_SIZE (32 * KiB)

/* Where the heap's huge pages begin, if they are wanted; and how far it has been advised. */
static char *huge_start;
static char *_Atomic huge_end;
static char *_Atomic populated_end;

void mem_exhausted(void)
{
	dprintf(STDERR_FILENO, "%s: out of memory\n", program_invocation_short_name);
	quick_exit(1);
}

/* One heap for all threads, which grows in steps that have room for whole huge pages. */
void mem_use_huge_pages(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
	mallopt(M_TOP_PAD, HEAP_STEP);
	mallopt(M_TRIM_THRESHOLD, 4 * HEAP_STEP);
	huge_start = (char *)sbrk(0) + SMALL_HEAP;
}

/* It covers every page that the range touches, since mremap() cannot move a mapping that is split.
 */
static void advise(char *start, const char *end)
{
	start -= (uintptr_t)start % getpagesize();
	madvise(start, end - start, MADV_HUGEPAGE);
}

/* One call for the small pages that the next blocks will take is cheaper than a fault for each. */
static void populate_after(char *block_end)
{
	char *const start = block_end - (uintptr_t)block_end % getpagesize();

	if (start < populated_end)
		return;
	populated_end = start + POPULATE_SIZE;
	madvise(start, POPULATE_SIZE, MADV_POPULATE_WRITE);
}

/* A block is a mapping of its own, or else part of the heap, which may have grown for it. */
static void *advised(void *block, size_t size)
{
	if (likely(size < ADVISED_MIN_SIZE) || !huge_start)
		return block;

	char *const start = block, *const heap_end = sbrk(0);

	if (start > heap_end && size >= LARGE_MAPPING)
		advise(start, start + size);
	else if (heap_end > huge_start && atomic_exchange(&huge_end, heap_end) != heap_end)
		advise(huge_start, heap_end);
	else if (start < heap_end && start < huge_start)
		populate_after(start + size);
	return block;
}

static void *checked(void *memory)
{
	if (!memory)
		mem_exhausted();
	return memory;
}

void *mem_alloc(size_t size)
{
	return checked(malloc(size ?: 1));
}

void *mem_zalloc(size_t count, size_t size)
{
	return advised(checked(calloc(count ?: 1, size ?: 1)), count * size);
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	return advised(checked(reallocarray(memory, count ?: 1, size ?: 1)), count * size);
}

void *mem_dup(const void *data, size_t size)
{
	void *copy = mem_alloc(size);

	if (size)
		memcpy(copy, data, size);
	return copy;
}

char *mem_strdup(const char *string)
{
	return checked(strdup(string));
}

char *mem_strndup(const char *string, size_t most)
{
	return checked(strndup(most ? string : "", most));
}

char *mem_vprintf(const char *format, va_list args)
{
	char *string;

	if (vasprintf(&string, format, args) < 0)
		mem_exhausted();
	return string;
}

char *mem_printf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *string = mem_vprintf(format, args);
	va_end(args);
	return string;
}
