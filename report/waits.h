/* --waits: who waited where, for what, and who ended it. */
#pragma once

#include "report/consumer.h"
#include "report/keys.h"

/* The cause of the time between a wake-up and getting a CPU. */
#define CAUSE_RUN_QUEUE "run queue"

/*
 * The two halves of a row's identity. Their texts are kept in the keys, so that equal ones have the
 * same address, and are "" where there is nothing to say.
 */
struct sleeper {
	struct row_key key;
	const char *cause;
	const char *object; /* a pattern such as "pipe:[*]" if it has only a number */
	const char *sym;    /* the program's own frame, unless it lost its CPU there */
	const char *caller; /* the function of stack_lock_frame(), if that is not @sym */
	uint64_t idle;	    /* a bool, as wide as leaves no padding */
};

struct waker {
	const char *ended_by; /* "task", "timer", "interrupt", "unknown" or "unfinished" */
	const char *comm, *sym;
};

struct wait_row {
	struct sleeper sleeper;
	struct waker waker;
	const char *object;	/* the sleeper's, with the number if all had the same */
	const char *comm, *sym; /* of the longest wait */
	bool other_comms, other_syms;
	bool leads; /* it is not idle, and long enough to matter */
	uint64_t count, time, max;
	uint64_t threads;
	uint64_t queued; /* waits that another waiter for the lock ended, but @waker caused */
};

/* The caller sets the first two members and zeroes the rest. @keys may have none. */
struct waits {
	struct keyset *keys;
	const struct filter *filter;

	VEC(struct wait_row) rows;
	uint64_t time, idle_time;

	struct intern sleepers, wakers, thread_ids, lock_ids;
	struct map row_ids;	/* by sleeper and waker */
	struct map row_threads; /* a set, of row and thread */
	VEC(struct thread) threads;
	VEC(struct lock) locks;
};

struct consumer waits_consumer(struct waits *waits);

/* After the scan: sorts the rows that lead before the others, each by time, and sets the totals. */
void waits_finish(struct waits *waits, const struct trace_summary *trace);
void waits_deinit(struct waits *waits);

/* A row in words: "lock cache_lock", "in lookup" and "woken by flusher in flush_stats". */
void wait_row_what(const struct wait_row *row, struct buf *out);
void wait_row_where(const struct wait_row *row, struct buf *out);
void wait_row_ending(const struct wait_row *row, struct buf *out);

/* In JSON it is the member "waits", after a comma. */
void waits_print(const struct waits *waits, double percent_limit, const struct style *style,
		 struct output *output);
