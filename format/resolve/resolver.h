/*
 * Turns raw events, in time order, into named events, and writes them.
 *
 * It follows tasks, address spaces and cgroups, unwinds stacks and finds symbols. The recorder
 * and the perf.data importer both feed one. One thread at a time.
 */
#pragma once

#include "format/container/writer.h"
#include "format/resolve/raw.h"

struct resolver_options {
	/* With a run begun. It must outlive the resolver. */
	struct trace_writer *writer;
	/* The run's sources say which events have stacks; its arch, how to read registers. */
	const struct run *run;

	/*
	 * The events come from this machine as they happen, so /proc, kallsyms and the vDSO
	 * describe them. Otherwise only files with the right build-id are believed.
	 */
	bool live;
	/*
	 * For --tail-synthesize: what to look up privately, writing no record, at first need of a
	 * task's name, a process's mappings or a cgroup's path. RUN_SYNTH_* bits.
	 */
	uint32_t look_up;
	const char *symfs; /* searched first for binaries when not live; may be NULL */
	/* A warning goes here, once, and into the trace as a NOTE. */
	struct warner warner;
};

struct resolver;

struct resolver *resolver_create(const struct resolver_options *options);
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

/* Call every few milliseconds while recording, even with no events: it dates JIT symbols. */
void resolver_poll(struct resolver *resolver);

/* Fails only if the writer does. */
struct error *resolver_add(struct resolver *resolver, const struct raw_event *raw);

/* How many samples, hits and calls have been added. */
uint64_t resolver_measured(const struct resolver *resolver);

/* The user registers that unwinding needs on this machine, as perf's sample_regs_user. */
uint64_t resolver_user_regs(void);
