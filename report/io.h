/* --io: the calls, bytes and time of each file and socket. */
#pragma once

#include "report/consumer.h"
#include "report/keys.h"

struct io_totals {
	uint64_t calls, errors, read, written, time;
	uint64_t max;	     /* the longest call, */
	const char *slowest; /* and its name */
};

/* Its texts are kept in the keys. */
struct io_row {
	struct row_key key;
	const char *path;    /* "[fd 3]" where the trace has none */
	const char *address; /* that a socket was connected to, accepted from or bound to; or "" */
	bool has_calls;	     /* otherwise it comes from waits, and has only their times */
	struct io_totals totals;
};

/* The caller sets the first two members and zeroes the rest. @keys may have none. */
struct io {
	struct keyset *keys;
	const struct filter *filter;

	VEC(struct io_row) rows;
	struct io_totals total;
	struct map row_ids;   /* by origin and path */
	struct map addresses; /* by path */
};

struct consumer io_consumer(struct io *io);

/* After the scan: sorts the rows by time, and sets the total. */
void io_finish(struct io *io);
void io_deinit(struct io *io);

/* In JSON it is the member "io", after a comma. */
void io_print(const struct io *io, double percent_limit, const struct style *style,
	      struct output *output);
