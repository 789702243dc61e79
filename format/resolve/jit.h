/*
 * Names the anonymous code of each process, from its perf map, its jitdump, or its parent's.
 *
 * A frame that has no name yet goes into the trace under a key. When its process has ended, or the
 * recording has, the files are read once more, and what they say then is stored as late names.
 * All but jit_site() is for the tracking thread.
 */
#pragma once

#include <sys/queue.h>

#include "format/model/sink.h"
#include "format/resolve/space.h"

#define NAME_JIT "[jit]"

struct jit;

struct jits {
	const struct origin *origin;
	struct map by_pid;
	LIST_HEAD(, jit) all;
	bool is_urgent; /* the last poll found files whose growth has to be dated, or may soon */
	uint64_t next_poll; /* UINT64_MAX if the files are saved ones, which do not grow */
	uint64_t last_key, last_view;
	pthread_rwlock_t lock; /* for the symbols of all their files */

	/* Found, and not stored yet. */
	VEC(struct late_name) late;
	struct arena late_texts;
};

void jits_init(struct jits *jits, const struct origin *origin);

/* Every jit must have been released. */
void jits_deinit(struct jits *jits);

/* Notes how far each file has grown. Cheap when called again soon. */
void jits_poll(struct jits *jits);

/*
 * Looks for the late names of all processes. No walk may be under way. Addresses that have none yet
 * are tried again next time: all that were hit at @since or later, and a limited number of older
 * ones. With UINT64_MAX there is no next time.
 */
void jits_settle(struct jits *jits, uint64_t since);

/* Gives @sink the late names that have been found. Fails only if that does. */
struct error *jits_store_late_names(struct jits *jits, struct event_sink *sink);

/* For the caller to release. The process had no code to describe before @since. */
struct jit *jits_get(struct jits *jits, int32_t pid, uint64_t since);

/* @pid was given to a new process at @time, which must not get the old one's names. */
void jits_disown(struct jits *jits, int32_t pid, uint64_t time);

/* A process announces its jitdump by mapping it, as @raw does. */
void jit_add_dump(struct jit *jit, const struct raw_event *raw);

/* Accepts NULL. */
void jit_release(struct jit *jit);

/* The names that a forked process has from its ancestors. */
struct jit_heritage;

/*
 * For a child forked at @time from a process that has @jit and @heritage. Either may be NULL, and
 * so may the result, which the caller releases.
 */
struct jit_heritage *jit_bequeath(struct jit *jit, struct jit_heritage *heritage, uint64_t time);

/* Accepts NULL. */
void jit_heritage_release(struct jit_heritage *heritage);

/* The sites of a process's JIT code, as long as its files say nothing new. */
struct jit_view;

/* For an event at @time. The view lasts until the next call, unless it is held. */
struct jit_view *jit_view(struct jit *jit, struct jit_heritage *heritage, const struct space *space,
			  uint64_t time);

/* A number that no other view has had; 0 for NULL. */
uint64_t jit_view_serial(const struct jit_view *view);

/* Whether the name that it gives to an address can depend on the time. Accepts NULL. */
bool jit_view_is_dated(const struct jit_view *view);

/* Both accept NULL. A view that is held holds its jit. */
void jit_view_hold(struct jit_view *view);
void jit_view_release(struct jit_view *view);

/* Any thread. A site that is right only for @time is made in @scratch. */
const struct site *jit_site(struct jit_view *view, uint64_t address, bool is_return, uint64_t time,
			    struct site_store *scratch);

/* Sets the way of a new @site in the code of a JIT compiler. */
void jit_route(struct site *site, const struct arch *arch);
