/*
 * A file that a user named as output. Its writer holds an flock() on it, and no kt program
 * truncates, replaces or renames a file that another has locked. A symbolic link is followed, and
 * stays. What is not a regular file is simply opened.
 */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"

enum outfile_policy {
	OUTFILE_TRUNCATE, /* write in place */
	OUTFILE_APPEND,
	/* With these two, the file has no name at first, and so vanishes if the process dies. */
	OUTFILE_REPLACE, /* the commit replaces an existing file in one step */
	OUTFILE_ROTATE,	 /* the commit renames an existing file to FILE.old */
};

struct outfile {
	int fd;
	const char *name; /* for messages */

	enum outfile_policy policy;
	char *path;   /* after symbolic links; NULL for a descriptor or a device */
	int previous; /* the file that is to be displaced, locked; or -1 */
	bool unnamed;
	bool created; /* under its final name, and to be removed unless it is committed */
};

/* Fails now if the file could not be put in place later. Call outfile_close() in either case. */
struct error *outfile_open(struct outfile *file, const char *path, enum outfile_policy policy,
			   mode_t mode);

/* A new file in the folder of @path. It has no name until outfile_move() gives it one. */
struct error *outfile_open_unnamed(struct outfile *file, const char *path, mode_t mode);

/* As outfile_open(), for a copy of a descriptor that the process inherited. */
struct error *outfile_adopt(struct outfile *file, int fd, const char *name);

/* Optional: takes the name, so that no other writer can make the commit fail. Displaces nothing. */
struct error *outfile_reserve(struct outfile *file);

/* Puts the file in place. It stays open and locked. May be called again. */
struct error *outfile_commit(struct outfile *file);

/*
 * Makes @path the file's name, in one step and within its folder. Fails with EEXIST if it is taken.
 */
struct error *outfile_move(struct outfile *file, const char *path);

/* Leaves no new file unless it was committed. Some filesystems report a full disk only here. */
struct error *outfile_close(struct outfile *file);

/* After a fork: closes this process's copy, and leaves the file and its locks to the other. */
void outfile_disown(struct outfile *file);
