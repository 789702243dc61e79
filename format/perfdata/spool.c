#include "format/perfdata/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/io.h"

struct error *spool_create(int *fd)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *path = mem_printf("%s/kt-XXXXXX", folder);

	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return error_errno(errno, "cannot create a temporary file in %s (TMPDIR)", folder);
	unlink(path);
	return NULL;
}

struct error *spool_copy(int from, const char *name, int *fd)
{
	AUTO_FREE void *block = mem_alloc(MiB);

	TRY(spool_create(fd));
	for (ssize_t count; (count = fd_read(from, block, MiB));) {
		if (count < 0)
			return error_errno(errno, "cannot read %s", name);

		int errnum = fd_write_all(*fd, bytes_of(block, count));

		if (errnum)
			return error_errno(errnum, "cannot copy %s to a temporary file (TMPDIR)",
					   name);
	}
	return NULL;
}
