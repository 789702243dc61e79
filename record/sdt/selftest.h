/* A probe in kt-record itself, by which the tracer's self-test reaches a uprobe program. */
#pragma once

#include "record/sdt/attach.h"

/*
 * Adds a probe with @cookie to @uprobes, and returns a descriptor of the file that has it. If
 * kt-record's file cannot be read or probed, that says nothing of the target's: it returns -1.
 */
int selftest_attach(struct uprobes *uprobes, const struct bpf_program *program, uint64_t cookie,
		    const struct warner *verbose);

/* Where the probe is. */
void selftest_hit(void);
