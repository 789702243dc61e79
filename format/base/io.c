#include "format/base/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/base/parse.h"

#define IN_ROOT_MAX_TRIES 16

void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static bool worth_retrying(int fd, short events)
{
	if (errno != EAGAIN)
		return errno == EINTR;
	poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1);
	return true;
}

ssize_t fd_read(int fd, void *data, size_t size)
{
	ssize_t count;

	do
		count = read(fd, data, size);
	while (count < 0 && worth_retrying(fd, POLLIN));
	return count;
}

int fd_write_all(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t count = write(fd, bytes.data + done, bytes.size - done);

		if (count >= 0)
			done += count;
		else if (!worth_retrying(fd, POLLOUT))
			return errno;
	}
	return 0;
}

/* These call their entries regular files, but opening or reading one can have effects. */
static bool is_kernel_interface(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
		system.f_type == TRACEFS_MAGIC);
}

static bool is_regular(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;

	bool regular = S_ISREG(status.st_mode) && !is_kernel_interface(fd);

	errno = S_ISLNK(status.st_mode) ? ELOOP : EINVAL;
	return regular;
}

#define READ_MODE (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* Merely opening a device can have effects, so look first, then reopen what was seen. */
static int reopen_regular(int handle)
{
	char link[32];

	if (handle < 0 || !is_regular(handle))
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, READ_MODE);
}

int file_open_regular(int dirfd, const char *path, int flags)
{
	AUTO_CLOSE int handle = openat(dirfd, path, O_PATH | O_CLOEXEC | flags);
	AUTO_CLOSE int fd = reopen_regular(handle);

	if (handle >= 0 && fd < 0 && errno == ENOENT) /* there is no /proc */
		fd = openat(dirfd, path, READ_MODE | flags);
	return fd >= 0 && is_regular(fd) ? fd_take(&fd) : -1;
}

int path_open_in_root(const char *root, const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = -1;

	/* A rename or a mount anywhere on the machine makes the kernel doubt a "..". */
	for (int tries = 0; top >= 0 && tries < IN_ROOT_MAX_TRIES; tries++) {
		fd = (int)syscall(SYS_openat2, top, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

int file_open_in_root(const char *root, const char *path)
{
	AUTO_CLOSE int handle = path_open_in_root(root, path);

	return reopen_regular(handle);
}

bool file_has_data(int fd, uint64_t size)
{
	for (off_t end = 0; size;) {
		off_t start = lseek(fd, end, SEEK_DATA);

		end = start < 0 ? start : lseek(fd, start, SEEK_HOLE);
		if (end <= start)
			return false;
		size -= MIN(size, (uint64_t)(end - start));
	}
	return true;
}

int file_read(int dirfd, const char *path, size_t most, struct buf *out)
{
	AUTO_CLOSE int fd = openat(dirfd, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno;
	for (size_t total = 0; total <= most;) {
		size_t step = MIN(MAX(total, 4 * KiB), MiB);
		ssize_t count = fd_read(fd, buf_room(out, step), step);

		if (count <= 0)
			return count ? errno : 0;
		out->size += count;
		total += count;
	}
	return EFBIG;
}

char *file_read_text(int dirfd, const char *path)
{
	struct buf text = { 0 };
	int failure = file_read(dirfd, path, 16 * MiB, &text);

	if (failure) {
		buf_deinit(&text);
		errno = failure;
		return NULL;
	}
	if (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	return buf_string(&text);
}

int64_t file_read_number(int dirfd, const char *path, int64_t fallback)
{
	AUTO_FREE char *text = file_read_text(dirfd, path);
	int64_t value;

	return text && parse_signed(text, &value) ? value : fallback;
}

int folder_list(int dirfd, const char *path, struct strings *names)
{
	AUTO_CLOSE int fd = openat(dirfd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		return errno;
	fd_take(&fd);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			strings_add(names, entry->d_name);
	closedir(folder);
	strings_sort(names);
	return 0;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* How far our time namespace is ahead of the kernel: a constant of the process, read once. */
static uint64_t clock_offset;

static void read_clock_offset(void)
{
	int saved = errno;
	AUTO_FREE char *text = file_read_text(AT_FDCWD, "/proc/self/timens_offsets");
	char *at;

	if (text && starts_with(text, "monotonic")) {
		clock_offset = strtoll(text + strlen("monotonic"), &at, 10) * NSEC_PER_SEC;
		clock_offset += strtoull(at, NULL, 10);
	}
	errno = saved;
}

uint64_t clock_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct timespec now;

	pthread_once(&once, read_clock_offset);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec - clock_offset;
}
