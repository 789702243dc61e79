/*
 * Allocation that cannot fail. Every size that comes from input is checked against a stated
 * limit first, so running out here means that the machine has; the process then says so and
 * exits. This is the one place where the library does either.
 */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "format/base/util.h"

#define RETURNS_NONNULL __attribute__((returns_nonnull))

_Noreturn void mem_exhausted(void);

/*
 * For a program whose tables may grow large, and are read at random: asks for transparent huge
 * pages once they do, which spare it page faults and misses of the TLB. Call it before starting a
 * thread.
 * The heap's first pages stay small, and are faulted in ahead of their use.
 */
void mem_use_huge_pages(void);

RETURNS_NONNULL void *mem_alloc(size_t size);
RETURNS_NONNULL void *mem_zalloc(size_t count, size_t size);
RETURNS_NONNULL void *mem_resize(void *memory, size_t count, size_t size);
RETURNS_NONNULL void *mem_dup(const void *data, size_t size);
RETURNS_NONNULL char *mem_strdup(const char *string);
RETURNS_NONNULL char *mem_strndup(const char *string, size_t most);
RETURNS_NONNULL PRINTF_LIKE(1, 2) char *mem_printf(const char *format, ...);
RETURNS_NONNULL PRINTF_LIKE(1, 0) char *mem_vprintf(const char *format, va_list args);

/* One zeroed object. */
#define mem_new(type) ((type *)mem_zalloc(1, sizeof(type)))

static inline void mem_free_at(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_FREE AUTO(mem_free_at)

/* Moves a pointer out of a scope guard. */
#define take(pointer)                              \
	({                                         \
		typeof(pointer) taken = (pointer); \
		(pointer) = NULL;                  \
		taken;                             \
	})
