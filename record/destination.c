#include "record/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/container/layout.h"

#define PIPE_SIZE (1 * MiB)
#define SNIFF_SIZE (256 * KiB)

static bool is_our_stdout(const struct stat *status)
{
	struct stat ours;

	return !S_ISCHR(status->st_mode) && !fstat(STDOUT_FILENO, &ours) &&
	       ours.st_dev == status->st_dev && ours.st_ino == status->st_ino;
}

/* Even a damaged trace shows a sync marker early on, or the start of one. */
static bool looks_like_trace(int fd)
{
	AUTO_FREE char *start = mem_alloc(SNIFF_SIZE);
	ssize_t size = pread(fd, start, SNIFF_SIZE, 0);

	return size >= 0 && (!memcmp(start, CHUNK_SYNC, MIN(size, CHUNK_SYNC_SIZE)) ||
			     memmem(start, size, CHUNK_SYNC, CHUNK_SYNC_SIZE));
}

struct error *destination_open(struct destination *destination, const char *path, bool append)
{
	struct outfile *file = &destination->file;
	bool dash = !strcmp(path, "-");
	struct stat status;

	destination->is_stdout = dash || (!stat(path, &status) && is_our_stdout(&status));
	if (destination->is_stdout)
		TRY(outfile_adopt(file, STDOUT_FILENO, dash ? "standard output" : path));
	else
		TRY(outfile_open(file, path, append ? OUTFILE_APPEND : OUTFILE_ROTATE, 0600));
	if (isatty(file->fd))
		return error_misuse(
			"refusing to write a binary trace to a terminal; pipe it into kt-report -i- or use -o FILE");
	if (append && file->path && !looks_like_trace(file->fd))
		return error_new("cannot append to %s: it is not a kt trace", path);
	fcntl(file->fd, F_SETPIPE_SZ, (int)PIPE_SIZE);
	return NULL;
}
