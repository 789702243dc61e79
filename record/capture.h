/*
 * A capture is one way of getting events out of the kernel: perf_event_open, the syscall
 * programs, the SDT probes. A recording makes its captures anew for each run and takes each
 * through these steps, on the main thread.
 */
#pragma once

#include "format/model/run.h"
#include "record/feed.h"
#include "record/target.h"

enum stack_method {
	STACKS_NONE,	       /* only the innermost frame */
	STACKS_FRAME_POINTERS, /* the kernel's walk, for user frames too */
	STACKS_UNWIND, /* the kernel's walk for its own frames; user registers and stack memory */
};

struct capture_settings {
	enum stack_method stacks;
	uint32_t stack_bytes;	 /* to copy for STACKS_UNWIND */
	bool stack_bytes_chosen; /* by the user, so that it must not be lowered */
	uint32_t ring_pages;	 /* -m: for each ring, a power of two; 0 lets the capture choose */
};

/* Outlives the captures. */
struct capture_context {
	const struct target *target;
	struct capture_settings settings;
	struct run *run;       /* takes their sources and notes until open() returns */
	struct python *python; /* adds Python frames to their stacks; may be NULL */
	bool starts_paused;
	struct warner warner;
	/*
	 * For the main thread, once events flow: also stores what it says in the trace, as a note.
	 */
	struct warner noter;
	struct warner verbose; /* speaks only under -v */
};

struct capture {
	const struct capture_ops *ops;
};

struct capture_ops {
	/*
	 * Optional. Is offered an item of -e, in the order given. If the item is of its kind, it
	 * sets @claimed and adds the sources that the item stands for to the run.
	 */
	struct error *(*select)(struct capture *capture, const char *item, bool *claimed);

	/* Optional. Applies --filter to the item that it has just claimed; false if it cannot. */
	bool (*filter)(struct capture *capture, const char *filter);

	/* Sets up what was selected, which may be nothing, and adds its feeds. No events yet. */
	struct error *(*open)(struct capture *capture, struct feeds *feeds);

	/* Optional. Events flow from here on; those of a command, from its exec. */
	struct error *(*start)(struct capture *capture);

	/* Optional. Called several times a second while recording. */
	struct error *(*tend)(struct capture *capture);

	/*
	 * Optional. Stops measuring, or goes on with it. Tasks and mappings are followed all the
	 * same, and the pipeline drops the events that still come.
	 */
	void (*pause)(struct capture *capture, bool paused);

	/*
	 * Optional. Gives an event with the flags EVENT_INTERIM and EVENT_UNFINISHED for each wait
	 * or call that is going on, with a place in the order before its return. Each still ends as
	 * usual.
	 */
	void (*survey)(struct capture *capture);

	/*
	 * Optional. No more events. The feeds are drained once more afterwards. May add to the
	 * run's totals.
	 */
	void (*stop)(struct capture *capture);

	/* In any state, once the pipeline is gone. */
	void (*destroy)(struct capture *capture);
};
