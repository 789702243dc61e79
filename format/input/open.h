/* One input, opened and recognised: a descriptor that gives a kt stream, or an import. */
#pragma once

#include "format/base/buf.h"
#include "format/input/reader.h"

struct input {
	int fd;
	const char *name; /* for messages */
	struct buf start; /* what was read from @fd to recognise it */
	uint32_t index;
	struct perf_import *import; /* if the input is a perf.data; @fd is then -1 */
};

const char *input_name(const char *path);

/* Whether @path could be opened, without opening it: that might wait, on a FIFO. */
struct error *input_check(const char *path);

/* Opens input @index of @options. */
struct error *input_open(struct input *input, const struct reader_options *options, uint32_t index);

/* Adds to @summary what only the input knows. @whole: it was read to its end. */
struct error *input_close(struct input *input, bool whole, struct trace_summary *summary);
