/*
 * How the programs for entry and exit are attached.
 *
 * As raw tracepoints (tp_btf) they cost least. But on a preemptible kernel such as Linux 7.2,
 * a task can be preempted inside such a program, and until it is back the kernel skips the program
 * for every other task on that CPU. There they are attached to perf's events for the same
 * tracepoints, which run with preemption off. That takes the events' numbers from tracefs; a
 * recorder that cannot read it keeps to raw tracepoints, and counts what it can.
 */
#pragma once

#include <bpf/btf.h>

#include "record/bpf/embedded.h"
#include "record/bpf/tracer.h"

struct hooks {
	int enter, exit; /* perf events, or -1 for raw tracepoints */
};

#define HOOKS_INIT ((struct hooks){ -1, -1 })

/* Before loading. Sets rules->may_skip, and which programs are loaded. */
void hooks_choose(struct hooks *hooks, const struct syscall_skeleton *bpf, const struct btf *btf,
		  const struct warner *verbose);

struct error *hooks_attach(const struct hooks *hooks, const struct syscall_skeleton *bpf,
			   struct tracer *tracer);

/* Detaches from perf's events, which waits for RCU grace periods. */
void hooks_close(struct hooks *hooks);

/* How often the kernel has skipped either program, for any task. */
uint64_t hooks_skipped_runs(const struct syscall_skeleton *bpf);
