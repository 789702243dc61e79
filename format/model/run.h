/* A run: one recording, from its header to its end marker. A trace holds one or more. */
#pragma once

#include "format/base/arena.h"
#include "format/base/vec.h"
#include "format/model/counter.h"
#include "format/model/part.h"
#include "format/model/ranges.h"

enum source_kind {
	SOURCE_SAMPLES = 1,
	SOURCE_TRACEPOINT,
	SOURCE_SDT,
	SOURCE_SYSCALLS, /* one source for all of them */
	SOURCE_SCHED,	 /* waits */
	SOURCE_FUNCTION,
	SOURCE_SIGNALS,
	SOURCE_IO_URING,
};

enum source_flag {
	SOURCE_STACKS = 1 << 0, /* call chains were asked for; otherwise a stack is one frame */
	SOURCE_NANOSECONDS = 1 << 1, /* periods are times */
	SOURCE_OFF_CPU = 1 << 2,     /* ... that threads spent blocked */
	SOURCE_USER_ONLY = 1 << 3,   /* the kernel was left out for lack of privilege */
};

/* One thing that was recorded: an item of -e, after globs. It is listed even if it never fired. */
struct source {
	enum source_kind kind;
	uint32_t flags;
	uint64_t frequency, period; /* as asked for; at most one is set */
	const char *name;
};

enum run_flag {
	RUN_SYNTH_TASK = 1 << 0, /* what --synth asked for */
	RUN_SYNTH_MMAP = 1 << 1,
	RUN_SYNTH_CGROUP = 1 << 2,
	RUN_SYNTH_TAIL = 1 << 3,
	RUN_SYSTEM_WIDE = 1 << 4, /* -a, -C or -G */
	RUN_IMPORTED = 1 << 5,	  /* converted from a perf.data */
	RUN_NO_PAYLOAD = 1 << 6,  /* holds no user memory */
	RUN_FILTERED = 1 << 7,	  /* a cut of a larger trace */
};

/* Starts a note about what a source left out. Runs that differ in these cannot be compared. */
#define NOTE_SELECTION "selected "

#define MULTIPLEXED_MAX_COUNT 1024

/* A source that had to share a hardware counter. Both times are sums over its threads or CPUs. */
struct multiplexing {
	uint32_t source; /* an index into the run's sources */
	uint64_t enabled,
		running; /* for how long it should have counted, and the less that it did */
};

/* What the end marker holds. */
struct run_totals {
	uint64_t end_time;
	uint64_t events; /* of every type */
	uint64_t lost;	 /* the sum of the counts of the LOST events */
	uint64_t throttles;
	uint32_t loss_causes; /* of loss_cause_bit(); counted from the events, and not stored */
	int32_t exit_status;  /* of the command, as a shell gives it; -1 if there was none */
	/* Made from a damaged trace: whole as a file, but events are missing in unknown numbers. */
	bool salvaged;
	bool continued; /* the run is a part, and its recording went on after it */
	const struct multiplexing *multiplexed; /* in the run's arena */
	size_t multiplexed_count;
	/* In the run's arena. None unless a command was recorded from its start to its end. */
	const struct run_counter *counters;
	size_t counter_count;
};

enum pair_side {
	PAIR_BASELINE,
	PAIR_CANDIDATE,
	PAIR_SIDES,
};

enum pair_mode {
	PAIR_TURNS,    /* one after the other */
	PAIR_TOGETHER, /* at once on the same CPUs, so each one's wall time includes the other's */
	PAIR_MODES,
};

/* Two runs are a pair if they have the same id and number, and opposite sides. */
struct pairing {
	uint64_t id;	 /* random, and shared by the two traces; 0 if the run is in no pair */
	uint32_t number; /* 1, 2, 3, ... */
	enum pair_side side;
	enum pair_mode mode;
};

struct run {
	uint64_t id; /* random; tells this run's chunks from its neighbours' */
	uint32_t flags;
	uint32_t cpus;
	uint64_t start_time; /* on the clock of the events */
	uint64_t wall_time;  /* the same moment in nanoseconds since 1970; 0 if not known */
	/* These are "" if not known. */
	const char *writer; /* program and version */
	const char *host, *kernel, *arch, *cpu_model;
	struct strings command;	    /* the recorder's arguments */
	struct strings labels;	    /* KEY=VALUE */
	struct strings notes;	    /* what a reader should know, such as a fallback event */
	VEC(struct source) sources; /* in the order of -e */
	struct pairing pairing;
	struct run_part part;
	struct arena arena; /* for the strings above that have no other owner */

	/* Set by a reader. */
	uint32_t number; /* 1, 2, 3, ... across all inputs */
	uint32_t input;	 /* the index of the input that it came from */
	const char *input_name;
	uint64_t last_part;   /* above @part.number if several rotated files make the run */
	uint8_t major, minor; /* the format's version */
	uint64_t known_end;   /* found ahead of reading, if --time needs it; otherwise 0 */
	/* The rest is final only once the run has been read to its end. */
	bool ended; /* the end marker was found; otherwise @totals counts what was read */
	bool damaged;
	uint32_t loss_causes; /* of loss_cause_bit() */
	struct run_totals totals;
	uint64_t repeats; /* events in @totals that only let a part stand alone, and were dropped */
	struct time_ranges pauses;
	bool ends_paused; /* the last of them goes on to the run's end */
};

/* An empty run with a new id. */
struct run *run_create(void);

/* A copy of what a writer stores of @run, id included. */
struct run *run_clone(const struct run *run);
void run_destroy(struct run *run);

/* Copies the name, and returns the index of the new source. */
uint32_t run_add_source(struct run *run, struct source source);

/* Why the run was dumped, for people; NULL if it is no dump. */
const char *run_dump_note(const struct run *run);

/* The first counter called @name, or NULL. */
const struct run_counter *run_find_counter(const struct run *run, const char *name);

/* "turns" or "together". */
const char *pair_mode_name(enum pair_mode mode);

/* How much of @range the recording was paused for. */
uint64_t run_paused_time(const struct run *run, struct time_range range);

/* The length of @range without the pauses. */
uint64_t run_active_time(const struct run *run, struct time_range range);
