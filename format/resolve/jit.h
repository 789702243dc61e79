/*
 * Follows the /tmp/perf-PID.map of each process that runs anonymous code.
 *
 * The file is the process's to shape, so it is opened only if it is a regular file of that user's,
 * inside that process's root, and is read only up to a limit. Its size is noted often, which dates
 * its lines; they are read only once the process is sampled. All but jit_site() is for the
 * tracking thread.
 */
#pragma once

#include "format/resolve/origin.h"
#include "format/resolve/site.h"

#define NAME_JIT "[jit]"

struct jit;

struct jits {
	const struct origin *origin;
	struct map by_pid;
	uint64_t next_poll;
};

/* Every jit must have been released. */
void jits_deinit(struct jits *jits);

/* Notes how far each map has grown. Cheap when called again soon. */
void jits_poll(struct jits *jits);

/* For the caller to release. The process had no code to describe before @since. */
struct jit *jits_get(struct jits *jits, int32_t pid, uint64_t since);

/* @pid was given to a new process at @time, which must not get the old one's names. */
void jits_disown(struct jits *jits, int32_t pid, uint64_t time);

/* Accepts NULL. */
void jit_release(struct jit *jit);

/* The sites of a process's JIT code, as long as its map gets no new lines. */
struct jit_view {
	uint32_t users;
	struct jit *jit;
	struct site_table sites;
};

/* Reads the lines that are new. The view lasts until the next call, unless it is held. */
struct jit_view *jit_view(struct jit *jit);

/* Both accept NULL. A view that is held holds its jit. */
void jit_view_hold(struct jit_view *view);
void jit_view_release(struct jit_view *view);

/* Any thread. A site that is right only for @time is made in @scratch. */
const struct site *jit_site(struct jit_view *view, uint64_t address, bool is_return, uint64_t time,
			    struct site_store *scratch);
