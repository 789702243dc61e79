#include "tests/unit/support.h"

#include <stdio.h>
#include <sys/mman.h>

#include "format/base/io.h"

void assert_error(struct error *error, const char *text)
{
	require(error);
	if (!strstr(error->message, text))
		fail_msg("'%s' does not say '%s'", error->message, text);
	error_free(error);
}

uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	return bound ? random_next(seed) % bound : 0;
}

struct temp_file temp_file_create(struct bytes content)
{
	struct temp_file file = { .fd = memfd_create("kt-test", MFD_CLOEXEC) };

	require(file.fd >= 0 && !fd_write_all(file.fd, content));
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void temp_file_close(struct temp_file *file)
{
	fd_close(&file->fd);
}
