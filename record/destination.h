/* Where the trace goes. An existing file is left alone until recording has really started. */
#pragma once

#include "format/base/outfile.h"

struct destination {
	struct outfile file;
	bool is_stdout;
};

/* Close the file afterwards, also after a failure. */
struct error *destination_open(struct destination *destination, const char *path, bool append);
