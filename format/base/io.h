/* Files and descriptors. Everything opened here is close-on-exec. */
#pragma once

#include <sys/types.h>

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/base/vec.h"

/* Closes *@fd unless it is negative, and sets it to -1. Leaves errno alone. */
void fd_close(int *fd);
#define AUTO_CLOSE AUTO(fd_close)

/* Moves a descriptor out of a scope guard. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Like read(), but waits through signals and on a non-blocking descriptor. */
ssize_t fd_read(int fd, void *data, size_t size);

/* Writes all of @bytes in the same way. Returns 0 or an errno. */
MUST_CHECK int fd_write_all(int fd, struct bytes bytes);

/*
 * Opens @path, relative to @dirfd, for reading if it is a regular file, without ever opening or
 * waiting on a FIFO or a device: for paths that a trace or a traced program chose. @flags may be
 * O_NOFOLLOW. Returns -1 with errno set; EINVAL means another kind of file.
 */
int file_open_regular(int dirfd, const char *path, int flags);

/*
 * An O_PATH descriptor for @path as a process whose root is the folder @root sees it: no ".." and
 * no symbolic link leads out. Returns -1 with errno set, and always before Linux 5.6.
 */
int path_open_in_root(const char *root, const char *path);

/* As file_open_regular(), for a path under such a root. */
int file_open_in_root(const char *root, const char *path);

/* Whether the file holds at least @size bytes that are not holes. Moves its offset. */
bool file_has_data(int fd, uint64_t size);

/* Appends a whole file, of /proc too, to @out. Returns 0 or an errno; EFBIG past @most bytes. */
MUST_CHECK int file_read(int dirfd, const char *path, size_t most, struct buf *out);

/* A small file without its last newline, for the caller to free; or NULL with errno set. */
char *file_read_text(int dirfd, const char *path);

/* The number that a file of /proc or /sys holds, or @fallback. */
int64_t file_read_number(int dirfd, const char *path, int64_t fallback);

/* Adds the names in a folder, sorted and without "." and "..". Returns 0 or an errno. */
int folder_list(int dirfd, const char *path, struct strings *names);

/* What follows the last slash. */
const char *path_base(const char *path);

/* The clock of every event: CLOCK_MONOTONIC in nanoseconds, as outside any time namespace. */
uint64_t clock_now(void);
