#include "script/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"

static bool is_listed(const struct stat *file, const struct strings *paths)
{
	vec_for_each(path, paths) {
		struct stat input;

		if (!(strcmp(*path, "-") ? stat(*path, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == file->st_dev && input.st_ino == file->st_ino)
			return true;
	}
	return false;
}

struct error *destination_check(const struct script_options *options)
{
	const struct sink_ops *format = options->format;
	const char *path = options->output;
	struct stat file;

	if (!path && format->flags & SINK_BINARY && isatty(STDOUT_FILENO))
		return error_misuse("--format %s is not for a terminal; give -o FILE or a pipe",
				    format->name);
	if ((path ? stat(path, &file) : fstat(STDOUT_FILENO, &file)) || !S_ISREG(file.st_mode))
		return NULL;
	/* Only a rewritten trace may take the place of the one that it was made from. */
	if (path && !strcmp(format->name, "kt"))
		return NULL;
	if (is_listed(&file, &options->reading.paths))
		return error_misuse("%s is also an input, and would be lost; write to another file",
				    path ?: "the output");
	return NULL;
}

/*
 * A file without a name vanishes with the process, however that ends. Where the file system has
 * none, or /proc is not there to link it by, a hidden one beside the output stands in.
 */
static int open_temporary(struct destination *destination, const char *path, mode_t mode)
{
	destination->path = realpath(path, NULL) ?: mem_strdup(path);

	AUTO_FREE char *copy = mem_strdup(destination->path);
	const char *folder = dirname(copy);
	AUTO_FREE char *name = mem_printf("%s/.kt-%d-%" PRIx64, folder, getpid(), clock_now());
	int fd = -1;

	if (!access("/proc/self/fd", X_OK))
		fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	destination->unnamed = fd >= 0;
	if (fd < 0)
		fd = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd >= 0)
		destination->temporary = take(name);
	return fd;
}

struct error *destination_open(struct destination *destination,
			       const struct script_options *options)
{
	uint32_t flags = options->format->flags;
	const char *path = options->output;
	mode_t mode = flags & SINK_TRACE ? 0600 : 0666;
	struct stat file;
	int fd;

	*destination = (struct destination){ .output = output_to(STDOUT_FILENO, "the output") };
	if (!path)
		return NULL;
	if (flags & SINK_ATOMIC && (stat(path, &file) || S_ISREG(file.st_mode)))
		fd = open_temporary(destination, path, mode);
	else
		fd = open(path, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0)
		return error_errno(errno, "cannot create %s", path);
	destination->output = output_to(fd, path);
	destination->owned = true;
	return NULL;
}

static struct error *put_in_place(struct destination *destination)
{
	const struct output *output = &destination->output;
	AUTO_FREE char *self = mem_printf("/proc/self/fd/%d", output->fd);

	/* What it replaces may be the only other copy, so this one must be on the disk first. */
	if (!access(destination->path, F_OK) && fsync(output->fd) && errno != EINVAL)
		return error_errno(errno, "cannot write %s", output->name);
	if (destination->unnamed &&
	    linkat(AT_FDCWD, self, AT_FDCWD, destination->temporary, AT_SYMLINK_FOLLOW))
		return error_errno(errno, "cannot create %s", output->name);
	destination->unnamed = false;
	if (rename(destination->temporary, destination->path))
		return error_errno(errno, "cannot create %s", output->name);
	free(take(destination->temporary));
	return NULL;
}

struct error *destination_commit(struct destination *destination)
{
	struct output *output = &destination->output;

	TRY(output_finish(output));
	if (!destination->owned)
		return NULL;

	/* Some file systems tell of a failed write only when a descriptor is closed. */
	int copy = dup(output->fd);

	if (copy >= 0 && close(copy))
		return error_errno(errno, "cannot write %s", output->name);
	return destination->temporary ? put_in_place(destination) : NULL;
}

void destination_close(struct destination *destination)
{
	if (destination->temporary && !destination->unnamed)
		unlink(destination->temporary);
	if (destination->owned)
		fd_close(&destination->output.fd);
	buf_deinit(&destination->output.buf);
	free(destination->path);
	free(destination->temporary);
}
