#include "format/base/mem.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void mem_exhausted(void)
{
	dprintf(STDERR_FILENO, "%s: out of memory\n", program_invocation_short_name);
	quick_exit(1);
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
	return checked(calloc(count ?: 1, size ?: 1));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ?: 1, size ?: 1));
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
