#include "record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/layout.h"

#define PIPE_SIZE (1 * MiB)
#define SNIFF_SIZE (256 * KiB)

static bool is_our_stdout(const struct stat *status)
{
	struct stat ours;

	return !S_ISCHR(status->st_mode) && !fstat(STDOUT_FILENO, &ours) &&
	       ours.st_dev == status->st_dev && ours.st_ino == status->st_ino;
}

static struct error *open_stream(struct destination *destination)
{
	destination->fd = destination->is_stdout ?
				  fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) :
				  open(destination->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (destination->fd < 0)
		return error_errno(errno, "cannot write %s", destination->name);
	if (isatty(destination->fd))
		return error_misuse(
			"refusing to write a binary trace to a terminal; pipe it into kt-report -i- or use -o FILE");
	fcntl(destination->fd, F_SETPIPE_SZ, (int)PIPE_SIZE);
	return NULL;
}

/* Even a damaged trace shows a sync marker early on, or the start of one. */
static bool looks_like_trace(int fd)
{
	AUTO_FREE char *start = mem_alloc(SNIFF_SIZE);
	ssize_t size = pread(fd, start, SNIFF_SIZE, 0);

	return size >= 0 && (!memcmp(start, CHUNK_SYNC, MIN(size, CHUNK_SYNC_SIZE)) ||
			     memmem(start, size, CHUNK_SYNC, CHUNK_SYNC_SIZE));
}

static struct error *open_appending(struct destination *destination, bool exists)
{
	const char *path = destination->path;

	destination->fd =
		open(path, O_RDWR | O_APPEND | O_CLOEXEC | (exists ? 0 : O_CREAT | O_EXCL), 0600);
	if (destination->fd < 0)
		return error_errno(errno, "cannot append to %s", path);
	destination->created = !exists;
	if (flock(destination->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_new("cannot append to %s: another kt-record is writing it", path);
	if (!looks_like_trace(destination->fd))
		return error_new("cannot append to %s: it is not a kt trace", path);
	return NULL;
}

static struct error *open_temporary(struct destination *destination)
{
	const char *path = destination->path;
	AUTO_FREE char *name = mem_printf("%.*s.kt-XXXXXX", (int)(path_base(path) - path), path);
	AUTO_FREE char *old = mem_printf("%s.old", path);
	struct stat status;

	if (!access(path, F_OK) && !lstat(old, &status) && S_ISDIR(status.st_mode))
		return error_errno(EISDIR, "cannot rename %s to %s", path, old);
	destination->fd = mkostemp(name, O_CLOEXEC);
	if (destination->fd < 0)
		return error_errno(errno, "cannot create %s", path);
	destination->temporary = take(name);
	flock(destination->fd, LOCK_EX | LOCK_NB);
	return NULL;
}

struct error *destination_open(struct destination *destination, const char *path, bool append)
{
	bool dash = !strcmp(path, "-");
	struct stat status;
	bool exists = !dash && !stat(path, &status);

	*destination = (struct destination){
		.fd = -1,
		.path = path,
		.name = dash ? "standard output" : path,
	};
	if (!dash && !exists && errno != ENOENT)
		return error_errno(errno, "cannot create %s", path);
	destination->is_stdout = dash || (exists && is_our_stdout(&status));
	/* These names stand for descriptors, and renaming one would do harm. */
	if (destination->is_stdout || starts_with(path, "/dev/fd/") ||
	    starts_with(path, "/dev/std") || starts_with(path, "/proc/self/fd/") ||
	    (exists && !S_ISREG(status.st_mode)))
		return open_stream(destination);
	return append ? open_appending(destination, exists) : open_temporary(destination);
}

struct error *destination_commit(struct destination *destination)
{
	const char *path = destination->path;
	AUTO_FREE char *old = mem_printf("%s.old", path);

	destination->created = false;
	if (!destination->temporary)
		return NULL;
	if (!faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) && rename(path, old))
		return error_errno(errno, "cannot rename %s to %s", path, old);
	if (rename(destination->temporary, path))
		return error_errno(errno, "cannot create %s", path);
	free(take(destination->temporary));
	return NULL;
}

struct error *destination_close(struct destination *destination)
{
	if (destination->temporary || destination->created)
		unlink(destination->temporary ?: destination->path);
	free(take(destination->temporary));
	if (destination->fd >= 0 && close(fd_take(&destination->fd)))
		return error_errno(errno, "cannot write %s", destination->name);
	return NULL;
}
