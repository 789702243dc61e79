/* The text of source files on this machine, each read once. All zeroes is an empty set. */
#pragma once

#include "format/base/buf.h"
#include "format/base/intern.h"

#define SOURCE_FILE_MAX_SIZE (32 * MiB)
/* Of all files together, with their indexes of lines: a trace can name one file in many ways. */
#define SOURCE_FILES_MAX_SIZE (128 * MiB)

struct source_file {
	const char *path;
	const char *failure; /* why it could not be read; or NULL */
	VEC(const char *) lines;
	/* In nanoseconds since 1970. Copying and unpacking can set only the first back. */
	uint64_t modified, changed;
	struct buf text;
};

struct source_files {
	const char *symfs; /* is tried first; may be NULL */
	struct intern paths;
	VEC(struct source_file *) files;
	size_t size;
};

const struct source_file *source_files_get(struct source_files *files, const char *path);
void source_files_deinit(struct source_files *files);

/* Without its line end; NULL if the file has no such line. */
static inline const char *source_file_line(const struct source_file *file, uint32_t line)
{
	return line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}
