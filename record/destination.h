/* Where the trace goes. An existing file is left alone until recording has really started. */
#pragma once

#include "format/base/error.h"

struct destination {
	int fd;
	const char *path;
	const char *name; /* for messages */
	bool is_stdout;
	char *temporary; /* the file's name until it is committed */
	bool created;	 /* by --append, and to be removed unless committed */
};

struct error *destination_open(struct destination *destination, const char *path, bool append);

/* Gives the file its name, and an existing one the name FILE.old. May be called again. */
struct error *destination_commit(struct destination *destination);

/* Removes a file that was never committed. Some filesystems report a full disk only here. */
struct error *destination_close(struct destination *destination);
