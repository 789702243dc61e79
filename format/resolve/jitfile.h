/*
 * Follows one file in which a process names its JIT code: its perf map or its jitdump.
 *
 * The file is the process's to shape, so it is read only up to a limit. Its size is noted often,
 * which dates what it says; that is read only when it is needed. For the tracking thread.
 */
#pragma once

#include "format/resolve/origin.h"
#include "format/symbols/jitdump.h"

#define JIT_FILE_TAIL_SIZE 64

struct jit_file {
	/* Set by the caller, with an @fd of -1; the rest starts zeroed. */
	const struct origin *origin;
	const struct jit_place *place;
	bool is_dump;
	int fd;

	char *path;	    /* for messages; NULL until it is known */
	bool refused;	    /* it is beyond a limit, and is not looked at again */
	struct stat status; /* at the last poll */
	uint64_t polled;
	VEC(struct growth {
		uint64_t size;
		struct time_span written;
	}) unread;
	uint64_t offset; /* of the first line or record that has not been read */
	/* The bytes before @offset, which show whether the file has been written anew. */
	uint8_t tail[JIT_FILE_TAIL_SIZE];
	uint64_t total; /* bytes read, in all its lives */

	struct jitdump dump;
	struct jitmap symbols;
};

/* Notes how far it has grown. A map is opened here, if it is a regular file of the right user's. */
void jit_file_poll(struct jit_file *file, uint64_t now);

/* Opens the dump that @pid has mapped as @marker, unless it is open. */
void jit_file_open_dump(struct jit_file *file, int32_t pid, const struct raw_mmap *marker);

/* Adds what is @unread to @symbols, which no other thread may be using. */
void jit_file_read(struct jit_file *file);

/* Whether a dump ends in mid-record before @time: its writer has more in a buffer. */
bool jit_file_lags(const struct jit_file *file, uint64_t time);

void jit_file_deinit(struct jit_file *file);
