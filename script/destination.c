#include "script/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include "format/input/files.h"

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

static bool is_in_folder(const struct stat *file, const struct strings *paths)
{
	AUTO(input_files_deinit) struct input_files files = { 0 };

	/* The reader will meet the same failure, and tell of it. */
	error_free(input_files_list(&files, &(struct reader_options){ .paths = *paths }));
	vec_for_each(input, &files)
		if (input->status.st_dev == file->st_dev && input->status.st_ino == file->st_ino)
			return true;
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
	if (is_listed(&file, &options->reading.paths) ||
	    is_in_folder(&file, &options->reading.paths))
		return error_misuse("%s is also an input, and would be lost; write to another file",
				    path ?: "the output");
	return NULL;
}

struct error *destination_open(struct destination *destination,
			       const struct script_options *options)
{
	uint32_t flags = options->format->flags;
	const char *path = options->output;

	*destination = (struct destination){ .output = output_to(STDOUT_FILENO, "the output") };
	if (!path)
		return NULL;
	destination->owned = true;
	TRY(outfile_open(&destination->file, path,
			 flags & SINK_ATOMIC ? OUTFILE_REPLACE : OUTFILE_TRUNCATE,
			 flags & SINK_TRACE ? 0600 : 0666));
	destination->output = output_to(destination->file.fd, path);
	return NULL;
}

struct error *destination_commit(struct destination *destination)
{
	TRY(output_finish(&destination->output));
	return destination->owned ? outfile_commit(&destination->file) : NULL;
}

void destination_close(struct destination *destination)
{
	if (destination->owned)
		error_free(outfile_close(&destination->file));
	buf_deinit(&destination->output.buf);
}
