#include "format/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "format/base/io.h"

/* The path of @name in the folder that holds @path. */
static char *beside(const char *path, const char *name)
{
	return mem_printf("%.*s%s", (int)(path_base(path) - path), path, name);
}

static char *hidden_name(const char *path)
{
	AUTO_FREE char *name = mem_printf(".kt-%d-%" PRIx64, getpid(), clock_now());

	return beside(path, name);
}

/*
 * Follows symbolic links to the name of the file itself, which need not exist. Returns NULL if they
 * lead into /proc, as /dev/stdout and /dev/fd/N do: those stand for descriptors, not for names.
 */
static char *follow_links(const char *start)
{
	AUTO_FREE char *path = mem_strdup(start);

	for (int links = 0; links < 40; links++) {
		AUTO_FREE char *folder = beside(path, ".");
		struct statfs filesystem;
		char target[PATH_MAX];

		if (!statfs(folder, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC)
			return NULL;

		ssize_t length = readlink(path, target, sizeof(target) - 1);

		if (length < 0)
			break;
		target[length] = 0;

		AUTO_FREE char *link = path;

		path = *target == '/' ? mem_strdup(target) : beside(link, target);
	}
	return take(path);
}

/* Locks. */

static struct error *busy(const char *name)
{
	return error_new(
		"cannot write %s: another kt-record is writing it, or something else has it locked",
		name);
}

/* On a filesystem without locks, every file counts as free. */
static bool try_lock(int fd, int operation)
{
	return !flock(fd, operation | LOCK_NB) || errno != EWOULDBLOCK;
}

/* /proc/locks shows the lock on a file that we may rename but not open, such as root's trace. */
static bool is_listed_as_locked(const struct stat *status)
{
	AUTO_FREE char *locks = file_read_text(AT_FDCWD, "/proc/locks");
	AUTO_FREE char *id = mem_printf(" %02x:%02x:%ju ", major(status->st_dev),
					minor(status->st_dev), (uintmax_t)status->st_ino);

	return locks && strstr(locks, id);
}

/* Locks the file at @path as *@fd, if there is one. False if another process has it. */
static bool lock_existing(const char *path, int operation, int *fd)
{
	struct stat before, after;

	fd_close(fd);
	if (lstat(path, &before) || !S_ISREG(before.st_mode))
		return true;
	*fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (*fd < 0)
		return !is_listed_as_locked(&before);
	/* A file that left its place before we had the lock was displaced by another writer. */
	return try_lock(*fd, operation) && !lstat(path, &after) && after.st_ino == before.st_ino;
}

/* Checks. */

/* Whether rename() could move or replace what is at @path. Returns 0 or an errno. */
static int check_displaceable(const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status))
		return errno == ENOENT ? 0 : errno;
	if (S_ISDIR(status.stx_mode))
		return EISDIR;
	if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return EBUSY;
	/*
	 * rmdir() cannot remove a file, but says ENOTDIR only after the checks that it shares with
	 * rename(): the folder's permissions, its sticky bit, and the immutable and append flags.
	 */
	return rmdir(path) && errno != ENOTDIR && errno != ENOENT ? errno : 0;
}

static struct error *check_rotation(const struct outfile *file)
{
	AUTO_FREE char *old = mem_printf("%s.old", file->path);
	AUTO_CLOSE int fd = -1;

	/* Between the two steps of its commit, a writer holds FILE.old, and there is no FILE. */
	if (!lock_existing(old, LOCK_SH, &fd))
		return busy(old);
	if (access(file->path, F_OK))
		return NULL;

	int failure = check_displaceable(file->path);

	if (!failure)
		failure = check_displaceable(old);
	return failure ? error_errno(failure, "cannot rename %s to %s", file->path, old) : NULL;
}

/* Locks what the commit will displace, and checks that it can be displaced. */
static struct error *hold_previous(struct outfile *file)
{
	if (!lock_existing(file->path, LOCK_EX, &file->previous))
		return busy(file->name);
	if (file->policy == OUTFILE_ROTATE)
		return check_rotation(file);

	int failure = check_displaceable(file->path);

	return failure ? error_errno(failure, "cannot replace %s", file->name) : NULL;
}

/* Files without a name. */

static struct error *open_unnamed(struct outfile *file, mode_t mode)
{
	AUTO_FREE char *folder = beside(file->path, ".");

	file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	/* NFS, FAT and some others lack O_TMPFILE. */
	if (file->fd < 0) {
		AUTO_FREE char *hidden = hidden_name(file->path);

		file->fd = open(hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
		if (file->fd < 0)
			return error_errno(errno, "cannot create %s", file->name);
		unlink(hidden);
	}
	file->unnamed = true;
	try_lock(file->fd, LOCK_EX);
	return NULL;
}

/* Copies the file to @path, and makes its descriptor that of the copy. Returns 0 or an errno. */
static int copy_to(const struct outfile *file, const char *path)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return errno;

	AUTO_CLOSE int copy =
		open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, status.st_mode & ACCESSPERMS);
	ssize_t count = 1;

	if (copy < 0)
		return errno;
	flock(copy, LOCK_EX);
	for (off_t offset = 0; count > 0 && offset < status.st_size;)
		count = sendfile(copy, file->fd, &offset, status.st_size - offset);
	if (count >= 0 && dup3(copy, file->fd, O_CLOEXEC) >= 0)
		return 0;

	int failure = errno;

	unlink(path);
	return failure;
}

/* Only a file from O_TMPFILE can be linked, and only where /proc is mounted. 0 or an errno. */
static int link_to(const struct outfile *file, const char *path)
{
	AUTO_FREE char *self = mem_printf("/proc/self/fd/%d", file->fd);

	return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ? errno : 0;
}

/* Gives the file the name @path, which must be free. Returns 0 or an errno. */
static int give_name(struct outfile *file, const char *path)
{
	int failure = link_to(file, path) ? copy_to(file, path) : 0;

	file->unnamed = failure;
	return failure;
}

/* Returns 0 or an errno. */
static int rename_to_free_name(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	/* NFS lacks the flag. */
	if (errno != EINVAL)
		return errno;
	if (!access(to, F_OK))
		return EEXIST;
	return rename(from, to) ? errno : 0;
}

/* As give_name(), but a copy is made under a hidden name, so that @path is never half of it. */
static int give_name_at_once(const struct outfile *file, const char *path)
{
	AUTO_FREE char *hidden = hidden_name(path);
	int failure = link_to(file, path);

	if (!failure || failure == EEXIST)
		return failure;
	failure = copy_to(file, hidden);
	if (!failure && (failure = rename_to_free_name(hidden, path)))
		unlink(hidden);
	return failure;
}

/* Someone may have moved or removed it while it was open. */
static bool has_its_name(const struct outfile *file)
{
	struct stat named, ours;

	return !file->unnamed && !lstat(file->path, &named) && !fstat(file->fd, &ours) &&
	       named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
}

static struct error *take_free_name(struct outfile *file)
{
	int failure = give_name(file, file->path);

	if (failure == EEXIST)
		return busy(file->name);
	return failure ? error_errno(failure, "cannot create %s", file->name) : NULL;
}

static struct error *rotate(struct outfile *file)
{
	AUTO_FREE char *old = mem_printf("%s.old", file->path);

	if (rename(file->path, old) && errno != ENOENT)
		return error_errno(errno, "cannot rename %s to %s", file->path, old);
	return take_free_name(file);
}

/* link() cannot replace a file, so the new one has a hidden name between two system calls. */
static struct error *replace(struct outfile *file)
{
	AUTO_FREE char *hidden = hidden_name(file->path);

	/* What it replaces may be the only other copy, so this one must be on the disk first. */
	if (fsync(file->fd) && errno != EINVAL)
		return error_errno(errno, "cannot write %s", file->name);

	int failure = give_name(file, hidden);

	if (!failure && ((fsync(file->fd) && errno != EINVAL) || rename(hidden, file->path))) {
		failure = errno;
		unlink(hidden);
	}
	return failure ? error_errno(failure, "cannot replace %s", file->name) : NULL;
}

/* The interface. */

static struct error *lock_if_regular(const struct outfile *file, bool truncate)
{
	struct stat status;

	if (fstat(file->fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	if (!try_lock(file->fd, LOCK_EX))
		return busy(file->name);
	if (truncate && ftruncate(file->fd, 0))
		return error_errno(errno, "cannot write %s", file->name);
	return NULL;
}

static struct error *open_in_place(struct outfile *file, bool exists, mode_t mode)
{
	bool append = file->policy == OUTFILE_APPEND || file->policy == OUTFILE_ROTATE;
	int flags = O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0);

	/* One who appends to a file will want to see what it holds. */
	flags |= append && file->path ? O_RDWR : O_WRONLY;
	file->fd = open(file->name, flags | (file->path ? O_CREAT : 0), mode);
	if (file->fd < 0)
		return error_errno(errno, "cannot %s %s", exists ? "write" : "create", file->name);
	TRY(lock_if_regular(file, !append));
	file->created = append && !exists && file->path && !lseek(file->fd, 0, SEEK_END);
	return NULL;
}

struct error *outfile_open(struct outfile *file, const char *path, enum outfile_policy policy,
			   mode_t mode)
{
	struct stat status;
	/* stat() also applies fs.protected_symlinks, which follow_links() would not. */
	bool exists = !stat(path, &status);

	*file = (struct outfile){ .fd = -1, .name = path, .policy = policy, .previous = -1 };
	if (!exists && errno != ENOENT)
		return error_errno(errno, "cannot create %s", path);
	if (!exists || S_ISREG(status.st_mode))
		file->path = follow_links(path);
	if (!file->path || policy == OUTFILE_TRUNCATE || policy == OUTFILE_APPEND)
		return open_in_place(file, exists, mode);
	TRY(open_unnamed(file, mode));
	return hold_previous(file);
}

struct error *outfile_open_unnamed(struct outfile *file, const char *path, mode_t mode)
{
	*file = (struct outfile){ .name = path, .path = mem_strdup(path), .previous = -1 };

	struct error *error = open_unnamed(file, mode);

	if (error)
		free(take(file->path));
	return error;
}

struct error *outfile_adopt(struct outfile *file, int fd, const char *name)
{
	*file = (struct outfile){ .name = name, .previous = -1 };
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (file->fd < 0)
		return error_errno(errno, "cannot write %s", name);
	return lock_if_regular(file, false);
}

struct error *outfile_reserve(struct outfile *file)
{
	if (!file->unnamed)
		return NULL;
	if (file->previous < 0 || access(file->path, F_OK))
		TRY(hold_previous(file));
	if (!access(file->path, F_OK))
		return file->previous < 0 ? hold_previous(file) : NULL;
	TRY(take_free_name(file));
	file->created = true;
	return NULL;
}

/* close() alone would leave the lock to whoever shares the descriptor, such as a shell. */
static int unlock_and_close(int *fd)
{
	if (*fd < 0)
		return 0;
	flock(*fd, LOCK_UN);
	return close(fd_take(fd));
}

struct error *outfile_commit(struct outfile *file)
{
	/* Some filesystems tell of a failed write only when a descriptor is closed. */
	int copy = dup(file->fd);

	if (copy >= 0 && close(copy))
		return error_errno(errno, "cannot write %s", file->name);
	TRY(outfile_reserve(file));
	if (file->unnamed)
		TRY(file->policy == OUTFILE_ROTATE ? rotate(file) : replace(file));
	file->created = false;
	unlock_and_close(&file->previous);
	return NULL;
}

struct error *outfile_move(struct outfile *file, const char *path)
{
	const int failure = has_its_name(file) ? rename_to_free_name(file->path, path) :
						 give_name_at_once(file, path);

	if (failure)
		return error_errno(failure, "cannot create %s", path);
	free(file->path);
	file->path = mem_strdup(path);
	file->unnamed = file->created = false;
	return NULL;
}

struct error *outfile_close(struct outfile *file)
{
	if (file->created)
		unlink(file->path);
	file->created = false;
	free(take(file->path));
	unlock_and_close(&file->previous);
	return unlock_and_close(&file->fd) ? error_errno(errno, "cannot write %s", file->name) :
					     NULL;
}

void outfile_disown(struct outfile *file)
{
	file->created = false;
	free(take(file->path));
	fd_close(&file->previous);
	fd_close(&file->fd);
}
