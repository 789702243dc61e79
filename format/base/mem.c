#include "format/base/mem.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MiB)
#define LARGE_BLOCK (2 * HUGE_PAGE)
#define HUGE_HEAP (64 * MiB)
#define USUAL_TOP_PAD (128 * KiB)

void mem_exhausted(void)
{
	dprintf(STDERR_FILENO, "%s: out of memory\n", program_invocation_short_name);
	quick_exit(1);
}

/* The advice applies to a range of addresses, so the heap is first made to grow by a large one. */
void mem_use_huge_pages(void)
{
	char *const start = sbrk(0);

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP);
	mallopt(M_TOP_PAD, HUGE_HEAP);

	void *volatile block = malloc(HUGE_PAGE / 2);

	free(block);
	mallopt(M_TOP_PAD, USUAL_TOP_PAD);
	madvise(start, (char *)sbrk(0) - start, MADV_HUGEPAGE);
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

/*
 * A large block is most often a table that is read at random, where small pages would miss the TLB
 * each time. The advice covers all its pages, since mremap() cannot move a mapping that is split.
 */
static void *advised(void *block, size_t size)
{
	if (unlikely(size >= LARGE_BLOCK)) {
		const size_t lead = (uintptr_t)block % getpagesize();

		madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
	}
	return block;
}

void *mem_zalloc(size_t count, size_t size)
{
	return advised(checked(calloc(count ?: 1, size ?: 1)), count * size);
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	const bool grows = memory;
	void *block = checked(reallocarray(memory, count ?: 1, size ?: 1));

	/* A growing array would leave its last huge page half empty. */
	return grows ? block : advised(block, count * size);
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
