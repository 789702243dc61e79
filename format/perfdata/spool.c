#include "format/perfdata/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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
