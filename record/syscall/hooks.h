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
	int enter, exit;	/* perf events, or -1 for raw tracepoints */
	struct error *obstacle; /* why those are used although the kernel may skip them; or NULL */
};

#define HOOKS_INIT ((struct hooks){ -1, -1, NULL })

/* Opens perf's events if the kernel that @btf describes needs them. */
void hooks_choose(struct hooks *hooks, const struct btf *btf);

/* Before loading. Sets rules->may_skip, and which programs are loaded. */
void hooks_configure(const struct hooks *hooks, const struct syscall_skeleton *bpf);

struct error *hooks_attach(const struct hooks *hooks, const struct syscall_skeleton *bpf,
			   struct tracer *tracer);

/* If the kernel has skipped either program, says so and why. */
void hooks_warn_of_skips(const struct hooks *hooks, const struct syscall_skeleton *bpf,
			 const struct warner *warner);

/* Detaches from perf's events, which waits for RCU grace periods. */
void hooks_deinit(struct hooks *hooks);

/* How often the kernel has not run @program, because a run of it was under way on that CPU. */
uint64_t program_skipped_runs(const struct bpf_program *program);
