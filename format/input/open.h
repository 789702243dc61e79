/* One input, opened and recognised: a descriptor that gives a kt stream, or an import. */
#pragma once

#include "format/base/buf.h"
#include "format/input/files.h"

struct input {
	int fd;
	const char *name;	    /* for messages */
	struct buf start;	    /* what was read from @fd to recognise it */
	uint32_t index;		    /* among the files */
	struct perf_import *import; /* if the input is a perf.data; @fd is then -1 */
};

const char *input_name(const char *path);

/* Whether @path could be opened, without opening it: that might wait, on a FIFO. */
struct error *input_check(const char *path, bool *is_folder);

/* Fails if @path is a folder that perf wrote in place of a file. */
struct error *input_refuse_perf_directory(const char *path);

/* The program that a file which begins with @start was compressed with, or NULL. */
const char *input_compressor(struct bytes start);

/* A new descriptor for a regular file, at its start; or -1 with errno set. */
int input_file_open(const struct input_file *file);

/* Opens file @index of @files, which were listed for @options. */
struct error *input_open(struct input *input, const struct reader_options *options,
			 const struct input_files *files, uint32_t index);

/* Adds to @summary what only the input knows. @whole: it was read to its end. */
struct error *input_close(struct input *input, bool whole, struct trace_summary *summary);
