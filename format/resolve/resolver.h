/*
 * Turns raw events, in time order, into named events for a sink.
 *
 * The caller's thread, the tracking thread, follows tasks, address spaces and cgroups. Workers
 * unwind stacks and find symbols, and loaders read binaries. The sink is called on the tracking
 * thread, some time after an event was added. The recorder and the perf.data importer both feed a
 * resolver. Call it from one thread at a time.
 */
#pragma once

#include "format/model/sink.h"
#include "format/resolve/system.h"

/* What the resolver may ask of its caller. All of it is optional. */
struct resolver_driver {
	void *context;

	/* Any thread: resolver_poll() has something to do. */
	void (*wake)(void *context);

	/* The end of a loan by resolver_add_lent(). */
	void (*give_back)(void *context, const void *memory);

	/*
	 * Whether all events may go on waiting for a binary that has been loading for @elapsed
	 * nanoseconds. If not, those of other processes overtake the ones that need it. Without
	 * this function, order is always kept.
	 */
	bool (*can_wait)(void *context, uint64_t elapsed);

	/* Once the events that were overtaken take more bytes, they go on without that binary. */
	size_t parked_limit;
};

struct resolver_options {
	/* It must have begun the run before the first event, and outlive the resolver. */
	struct event_sink *sink;
	/* The run's sources say which events have stacks; its arch, how to read registers. */
	const struct run *run;
	const struct system *system;

	/* With 0 workers it starts no thread at all. @nice is as for pool_create(). */
	unsigned workers;
	int nice;
	struct resolver_driver driver;
	/*
	 * Bytes for the stacks of call chains that may come again; 0 to walk each one. A driver
	 * that has can_wait() must give 0.
	 */
	size_t stack_cache_limit;
	/* Bytes of events that may be added while the workers have enough to do. */
	size_t queue_limit;

	/* Every exec is followed by the records of its mappings, as long as its task is traced. */
	bool has_mappings;
	/*
	 * For --tail-synthesize: what to look up privately, writing no record, at first need of a
	 * task's name, a process's mappings or a cgroup's path. RUN_SYNTH_* bits.
	 */
	uint32_t look_up;
	bool keeps_source; /* --source */
	const char *symfs; /* searched first for binaries; may be NULL */
	/* A warning goes here, once, and into the trace as a NOTE. */
	struct warner warner;
	struct mapping_watcher watcher; /* optional */
};

struct resolver;

struct resolver *resolver_create(const struct resolver_options *options);

/* Drops the events that have not reached the sink. Accepts NULL. */
void resolver_destroy(struct resolver *resolver);

/*
 * Gives a process the name that its exec of @path will. The kernel turns its counters on a moment
 * before it sets that name, and an event in between would have none. Nothing is written.
 */
void resolver_expect_exec(struct resolver *resolver, int32_t pid, const char *path);

/*
 * Shows a FORK, COMM, EXIT or MMAP early, out of order, as soon as it has left the kernel: the
 * chance to open a binary while its process is still there. Optional; each is still added later.
 */
void resolver_preview(struct resolver *resolver, const struct raw_event *raw);

/* This and the next three fail only if the sink does. */
struct error *resolver_add(struct resolver *resolver, const struct raw_event *raw);

/* The same, but does not copy what @raw has in @memory, which must last until it is given back. */
struct error *resolver_add_lent(struct resolver *resolver, const struct raw_event *raw,
				struct bytes memory);

/*
 * Gives the sink what is ready, without waiting. Call it every few milliseconds while recording,
 * even with no events: it also dates JIT symbols.
 */
struct error *resolver_poll(struct resolver *resolver);

/* Frees the memory that is kept only to be used again. */
void resolver_trim(struct resolver *resolver);

/* Whether resolver_poll() has JIT symbols to date now. Otherwise a few calls a second will do. */
bool resolver_wants_polling(const struct resolver *resolver);

/* Waits until the sink has had every event so far, and the late names that there are for them. */
struct error *resolver_finish(struct resolver *resolver);

/*
 * Gives the sink the late names that there are by now, in mid-recording. Frames that are still
 * nameless may get one later; of those from before @since, only a limited number.
 */
struct error *resolver_find_late_names(struct resolver *resolver, uint64_t since);

/* Whether the sink has had every event so far, but for those that wait for a binary. */
bool resolver_is_idle(const struct resolver *resolver);

/* Whether events are held back for a binary that is being loaded. */
bool resolver_awaits_binary(const struct resolver *resolver);

/* How many events the sink has had. */
uint64_t resolver_passed_on(const struct resolver *resolver);

/* CPU time so far, in nanoseconds. */
struct resolver_costs {
	uint64_t unwind, load; /* on other threads */
	uint64_t sink;	       /* on the tracking thread, for the events that were part of a job */
};

struct resolver_costs resolver_costs(const struct resolver *resolver);

/* A number of workers that suits this process's CPUs. */
unsigned resolver_default_workers(void);

/* How many samples, hits and calls have been added. */
uint64_t resolver_measured(const struct resolver *resolver);

/* The user registers that unwinding needs on this machine, as perf's sample_regs_user. */
uint64_t resolver_user_regs(void);
