#include "format/symbols/cachedir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/symbols/cache.h"

/* Only the holder of the lock writes it, so one name will do, and a crash leaves one file. */
#define INCOMING "incoming.tmp"
#define LOCK_PATIENCE (20 * NSEC_PER_SEC)

char *cache_folder(void)
{
	const char *own = getenv("KT_CACHE_DIR"), *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (own && *own)
		return mem_strdup(own);
	if (xdg && *xdg == '/')
		return mem_printf("%s/kt", xdg);
	return home && *home ? mem_printf("%s/.cache/kt", home) : NULL;
}

static bool owner_is_trusted(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == 0;
}

static bool is_trusted(const struct stat *status)
{
	return owner_is_trusted(status) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static struct error *distrust(const struct cache_dir *dir, const char *path,
			      const struct stat *status)
{
	if (owner_is_trusted(status))
		return error_new("not using the cache %s: other users can write to it; "
				 "run chmod go-w on it, or set KT_CACHE_DIR",
				 dir->path);
	return error_new("not using the cache %s: %s belongs to user %u; set KT_CACHE_DIR",
			 dir->path, strcmp(path, dir->path) ? path : "it", status->st_uid);
}

/*
 * Whoever owns a folder or a link on the way can redirect the cache. This also keeps root, under
 * sudo, from leaving folders of its own in someone's home.
 */
static struct error *walk_path(const struct cache_dir *dir, bool create)
{
	for (const char *end = dir->path; *end;) {
		end = strchrnul(end + 1, '/');

		AUTO_FREE char *path = mem_strndup(dir->path, end - dir->path);
		struct stat status;

		if (lstat(path, &status)) {
			if (create && mkdir(path, 0700) && errno != EEXIST)
				return error_errno(errno, "cannot create the cache %s", dir->path);
		} else if (!owner_is_trusted(&status) && (create || !access(dir->path, F_OK))) {
			return distrust(dir, path, &status);
		}
	}
	return NULL;
}

static struct error *lock(const struct cache_dir *dir)
{
	for (uint64_t start = clock_now(); flock(dir->fd, LOCK_EX | LOCK_NB); usleep(5000)) {
		if (errno != EWOULDBLOCK && errno != EINTR)
			return error_errno(errno, "cannot lock the cache %s", dir->path);
		if (clock_now() - start > LOCK_PATIENCE)
			return error_new("another process keeps the cache %s locked", dir->path);
	}
	unlinkat(dir->fd, INCOMING, 0);
	return NULL;
}

struct error *cache_dir_open(struct cache_dir *dir, enum cache_access access)
{
	struct stat status;

	*dir = (struct cache_dir){ .fd = -1, .path = cache_folder() };
	if (!dir->path && access == CACHE_CREATE)
		return error_new("there is no place for the cache: set HOME or KT_CACHE_DIR");
	if (!dir->path)
		return NULL;
	TRY(walk_path(dir, access == CACHE_CREATE));
	dir->fd = open(dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->fd < 0 && errno == ENOENT && access != CACHE_CREATE)
		return NULL;
	if (dir->fd < 0 || fstat(dir->fd, &status))
		return error_errno(errno, "cannot open the cache %s", dir->path);
	if (!is_trusted(&status))
		return distrust(dir, dir->path, &status);
	return access == CACHE_READ ? NULL : lock(dir);
}

void cache_dir_close(struct cache_dir *dir)
{
	fd_close(&dir->fd);
	free(take(dir->path));
}

static bool is_own_name(const char *name, const char *suffix)
{
	size_t id = strspn(name, "0123456789abcdef");

	if (id < 2 || id % 2)
		return false;
	name += id;
	if (*name == '.' && strspn(name + 1, "0123456789abcdef") == 16)
		name += 17;
	return !strcmp(name, suffix);
}

void cache_dir_list(const struct cache_dir *dir, const char *suffix, struct strings *names)
{
	AUTO(strings_deinit) struct strings all = { 0 };

	if (dir->fd >= 0)
		folder_list(dir->fd, ".", &all);
	vec_for_each(name, &all)
		if (is_own_name(*name, suffix))
			strings_add(names, *name);
}

int cache_dir_open_file(const struct cache_dir *dir, const char *name)
{
	AUTO_CLOSE int fd = file_open_regular(dir->fd, name, O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	errno = EPERM;
	return is_trusted(&status) ? fd_take(&fd) : -1;
}

static int copy_file(int to, int from)
{
	struct stat status;

	if (fstat(from, &status))
		return errno;
	for (off_t done = 0; done < status.st_size;) {
		ssize_t count = sendfile(to, from, &done, status.st_size - done);

		if (!count || (count < 0 && errno != EINTR))
			return count ? errno : ENODATA;
	}
	return 0;
}

struct error *cache_dir_store(const struct cache_dir *dir, const char *name, struct bytes bytes,
			      int source)
{
	AUTO_CLOSE int fd =
		openat(dir->fd, INCOMING, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int errnum = fd < 0 ? errno : fd_write_all(fd, bytes);

	if (!errnum && source >= 0)
		errnum = copy_file(fd, source);
	if (!errnum && renameat(dir->fd, INCOMING, dir->fd, name))
		errnum = errno;
	if (!errnum)
		return NULL;
	unlinkat(dir->fd, INCOMING, 0);
	return error_errno(errnum, "cannot write to the cache %s", dir->path);
}

struct error *cache_dir_unlink(const struct cache_dir *dir, const char *name)
{
	if (unlinkat(dir->fd, name, 0) && errno != ENOENT)
		return error_errno(errno, "cannot remove %s/%s", dir->path, name);
	return NULL;
}

struct aged {
	const char *name;
	struct timespec time;
	uint64_t size;
};

static int newest_first(const void *left, const void *right)
{
	const struct aged *a = left, *b = right;

	return COMPARE(b->time.tv_sec, a->time.tv_sec) ?: COMPARE(b->time.tv_nsec, a->time.tv_nsec);
}

void cache_dir_trim(const struct cache_dir *dir, const char *suffix, size_t count, uint64_t bytes)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	VEC(struct aged) files = { 0 };
	uint64_t total = 0;
	struct stat status;

	cache_dir_list(dir, suffix, &names);
	vec_for_each(name, &names)
		if (!fstatat(dir->fd, *name, &status, AT_SYMLINK_NOFOLLOW))
			vec_push(&files, (struct aged){ *name, status.st_mtim, status.st_size });
	vec_sort(&files, newest_first);
	for (size_t i = 0; i < files.count; i++) {
		total = add_saturating(total, files.items[i].size);
		if (i >= count || total > bytes)
			unlinkat(dir->fd, files.items[i].name, 0);
	}
	vec_deinit(&files);
}
