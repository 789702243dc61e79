/*
 * The files that a reader's inputs stand for, in the order in which they are read. A folder stands
 * for the traces in it. The rotated files of one recording are a series: they are read in their
 * own order, where the first of them was given, and as one run.
 */
#pragma once

#include <sys/stat.h>

#include "format/container/outline.h"
#include "format/input/reader.h"

struct input_file {
	char *path;
	uint32_t given; /* the index of the input that named it, or its folder */
	bool in_folder;
	struct stat status; /* all zeroes unless it is a regular file */
	struct outline outline;
	int held; /* open, if a recorder may rename it before its turn; otherwise -1 */

	bool follows; /* it goes on with the run of the file before it */
	size_t rank;  /* of it or its series, among the inputs as given */
};

struct input_files {
	struct input_file *items;
	size_t count, capacity;
};

/* Checks that every input exists. @files needs input_files_deinit() even after a failure. */
struct error *input_files_list(struct input_files *files, const struct reader_options *options);
void input_files_deinit(struct input_files *files);

static inline bool input_file_is_followed(const struct input_files *files,
					  const struct input_file *file)
{
	return file < &vec_last(files) && file[1].follows;
}
