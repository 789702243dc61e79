/*
 * Turns a stream of events into spans: decides which events are starts and ends, and by what key
 * they pair. No I/O.
 *
 * Where both ends are calls that move bytes, as in read..write, a span is a request. It runs from
 * the first read that brought bytes to the write that took the whole of its buffer, on one socket.
 */
#pragma once

#include "format/span/keeper.h"
#include "format/span/pairer.h"
#include "format/span/spec.h"

/* What the events so far have shown. */
struct span_findings {
	bool met[SPAN_SIDES];		  /* an event of that side */
	uint32_t source_kinds;		  /* a bit for the kind of source of each such event */
	uint64_t whole;			  /* spans */
	uint64_t timeless;		  /* single events that have no duration */
	uint64_t keyless;		  /* starts and ends that lack a field of --span-key */
	uint64_t on_sockets, off_sockets; /* reads and writes */
};

struct matcher_options {
	const struct span_spec *spec;
	const struct time_ranges
		*gaps;	/* of the current run; the caller may change them between runs */
	bool by_thread; /* pair reads and writes on a thread, whatever their descriptors */
	/*
	 * The events are a recorder's, and nothing of them is kept: a span's start has no task,
	 * cgroup or stack, and the open spans are given up if there are too many.
	 */
	bool live;
	struct span_sink sink;
};

struct matcher *matcher_create(const struct matcher_options *options);
void matcher_destroy(struct matcher *matcher);

/* Takes every event of a reader, EVENT_RUN_END included. */
void matcher_add(struct matcher *matcher, const struct event *event);

const struct span_findings *matcher_findings(const struct matcher *matcher);
