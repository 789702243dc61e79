#include "report/annotate/sourcefile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "format/base/io.h"

#define UTF8_BOM "\xef\xbb\xbf"

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec > 0 ? time.tv_sec * NSEC_PER_SEC + time.tv_nsec : 0;
}

static void split_lines(struct source_file *file)
{
	char *at = buf_string(&file->text), *const end = at + file->text.size;

	if (starts_with(at, UTF8_BOM))
		at += strlen(UTF8_BOM);
	while (at < end) {
		char *newline = memchr(at, '\n', end - at);

		if (!newline)
			newline = end;
		*newline = '\0';
		if (newline > at && newline[-1] == '\r')
			newline[-1] = '\0';
		vec_push(&file->lines, at);
		at = newline + 1;
	}
}

/* Returns NULL, or why not. The trace chose the path, so it must lead to a regular file. */
static const char *read_file(struct source_file *file, struct source_files *files)
{
	AUTO_CLOSE int fd = files->symfs ? file_open_in_root(files->symfs, file->path) : -1;
	struct stat status;

	if (fd < 0)
		fd = file_open_regular(AT_FDCWD, file->path, 0);
	if (fd < 0 || fstat(fd, &status))
		return strerror(errno);
	if (status.st_size > (off_t)SOURCE_FILE_MAX_SIZE)
		return "it is larger than 32 MiB";
	if (files->size + status.st_size > SOURCE_FILES_MAX_SIZE)
		return "kt reads at most 128 MiB of source files";
	file->modified = nanoseconds(status.st_mtim);
	file->changed = nanoseconds(status.st_ctim);

	const ssize_t size = fd_read(fd, buf_room(&file->text, status.st_size), status.st_size);

	if (size < 0)
		return strerror(errno);
	file->text.size = size;
	split_lines(file);
	files->size += size + file->lines.count * sizeof(*file->lines.items);
	return NULL;
}

const struct source_file *source_files_get(struct source_files *files, const char *path)
{
	const uint32_t id = intern_string(&files->paths, path);
	struct source_file **slot = vec_slot(&files->files, id - 1);

	if (!*slot) {
		*slot = mem_new(struct source_file);
		(*slot)->path = intern_text(&files->paths, id);
		(*slot)->failure = read_file(*slot, files);
	}
	return *slot;
}

void source_files_deinit(struct source_files *files)
{
	vec_for_each(file, &files->files) {
		vec_deinit(&(*file)->lines);
		buf_deinit(&(*file)->text);
		free(*file);
	}
	vec_deinit(&files->files);
	intern_deinit(&files->paths);
}
