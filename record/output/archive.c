#include "record/output/archive.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/cli/message.h"

/* A stamp counts hundredths of a second since 1970. */
#define STAMPS_PER_SECOND 100

static uint64_t stamp_at(uint64_t time)
{
	const uint64_t now = clock_now();
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	return (wall.tv_sec * NSEC_PER_SEC + wall.tv_nsec - (now - MIN(now, time))) /
	       (NSEC_PER_SEC / STAMPS_PER_SECOND);
}

/* The digits are perf's, but in UTC, so that names sort by time when summer time ends too. */
static char *stamped_name(const char *base, uint64_t stamp)
{
	const time_t seconds = (time_t)(stamp / STAMPS_PER_SECOND);
	struct tm parts;
	char digits[32];

	strftime(digits, sizeof(digits), "%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
	return mem_printf("%s.%s%02u", base, digits, (unsigned)(stamp % STAMPS_PER_SECOND));
}

/* Whether the name still stands for the file that was written. Inode numbers are reused. */
static bool is_unchanged(const struct archived_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	return !lstat(file->path, &now) && now.st_dev == then->st_dev &&
	       now.st_ino == then->st_ino && now.st_size == then->st_size &&
	       now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void remove_oldest(struct archive *archive)
{
	struct archived_file *oldest = archive->files.items;

	if (is_unchanged(oldest) && unlink(oldest->path))
		message("warning: cannot remove %s: %s", oldest->path, strerror(errno));
	free(oldest->path);
	memmove(oldest, oldest + 1, --archive->files.count * sizeof(*oldest));
}

static void remember(struct archive *archive, const struct outfile *file)
{
	struct archived_file added = { .path = mem_strdup(file->path) };

	fstat(file->fd, &added.status);
	vec_push(&archive->files, added);
	if (archive->files.count > archive->max_files)
		remove_oldest(archive);
}

struct error *archive_add(struct archive *archive, struct part_file *part, uint64_t end_time)
{
	for (uint64_t stamp = MAX(stamp_at(end_time), archive->last_stamp + 1);; stamp++) {
		AUTO_FREE char *path = stamped_name(archive->base, stamp);
		struct error *error = part_file_move(part, path);

		archive->last_stamp = stamp;
		if (!error)
			break;
		if (error->errnum != EEXIST)
			return error;
		error_free(error);
	}
	if (archive->max_files)
		remember(archive, &part->file);
	return NULL;
}

void archive_deinit(struct archive *archive)
{
	vec_for_each(file, &archive->files)
		free(file->path);
	vec_deinit(&archive->files);
}
