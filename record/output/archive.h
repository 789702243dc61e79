/* The finished files of a recording: their names, and the limit of --switch-max-files. */
#pragma once

#include <sys/stat.h>

#include "record/output/partfile.h"

struct archived_file {
	char *path;
	struct stat status;
};

/* Set the first two members, and zero the rest. One thread at a time. */
struct archive {
	const char *base;   /* FILE */
	uint64_t max_files; /* 0 for any number */

	uint64_t last_stamp;
	VEC(struct archived_file) files; /* oldest first; only with @max_files */
};

/*
 * Gives @part, which has ended at @end_time, the name FILE.TIMESTAMP, and never replaces a file.
 * Then removes the oldest that it has named, if there are too many.
 */
struct error *archive_add(struct archive *archive, struct part_file *part, uint64_t end_time);

void archive_deinit(struct archive *archive);
