#include "format/input/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"

#define MAGIC_SIZE 8

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

const char *input_name(const char *path)
{
	return is_stdin(path) ? "standard input" : path;
}

struct error *input_check(const char *path)
{
	struct stat status;

	if (is_stdin(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return error_errno(errno, "cannot open %s", input_name(path));
	if (S_ISDIR(status.st_mode))
		return error_new("%s is a directory, not a trace", input_name(path));
	if (is_stdin(path) && isatty(STDIN_FILENO))
		return error_new("standard input is a terminal; pipe a trace in, or use -i FILE");
	return NULL;
}

static struct error *read_magic(struct input *input)
{
	struct buf *start = &input->start;

	for (ssize_t count = 1; count && start->size < MAGIC_SIZE; start->size += count) {
		count = fd_read(input->fd, buf_room(start, MAGIC_SIZE), MAGIC_SIZE - start->size);
		if (count < 0)
			return error_errno(errno, "cannot read %s", input->name);
	}
	return NULL;
}

/* Archivers compress what they keep. Such a file may show chunks, but not all of them. */
static struct error *refuse_compressed(const struct input *input)
{
	static const struct {
		const char *magic, *tool;
	} formats[] = {
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "\x1f\x8b\x08", "gzip" },
		{ "\xfd\x37zXZ", "xz" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t size = strlen(formats[i].magic);

		if (input->start.size >= size && !memcmp(input->start.data, formats[i].magic, size))
			return error_new(
				"%s is not a kt trace but compressed with %s; pipe `%s -dc` into -i-",
				input->name, formats[i].tool, formats[i].tool);
	}
	return NULL;
}

struct error *input_open(struct input *input, const struct reader_options *options, uint32_t index)
{
	const char *path = options->paths.items[index];

	*input = (struct input){ .name = input_name(path) };
	input->fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
				     open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0)
		return error_errno(errno, "cannot open %s", input->name);

	struct error *error = read_magic(input) ?: refuse_compressed(input);

	if (error) {
		fd_close(&input->fd);
		buf_deinit(&input->start);
	}
	return error;
}

struct error *input_close(struct input *input, UNUSED struct trace_summary *summary)
{
	fd_close(&input->fd);
	buf_deinit(&input->start);
	return NULL;
}
