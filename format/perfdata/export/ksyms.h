/*
 * Kernel names travel inside the perf.data, as the KSYMBOL records that announce BPF programs.
 * perf then needs no kallsyms, which only the recording machine has, and only until it reboots.
 */
#pragma once

#include "format/base/intern.h"
#include "format/model/defs.h"
#include "format/perfdata/export/emit.h"

struct perf_ksym {
	uint64_t start, last;
	uint32_t name;
	bool replaces; /* another at its addresses, and so holds only from its time on */
};

/* What perf has been told. All zeroes is nothing. */
struct perf_ksyms {
	VEC(struct perf_ksym) told; /* by address, with no overlap */
	struct intern names;
};

/* Sees to it that perf has the name of @frame for @address. */
void perf_ksyms_tell(struct perf_ksyms *ksyms, struct perf_emitter *emitter,
		     const struct frame *frame, uint64_t address);
void perf_ksyms_deinit(struct perf_ksyms *ksyms);
