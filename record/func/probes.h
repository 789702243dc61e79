/* Finds the instructions that have to be probed to see a function's calls begin and end. */
#pragma once

#include "bpf/func.h"
#include "record/func/codefile.h"

struct probe_point {
	uint64_t offset; /* in the file */
	enum func_role role;
};

struct probes {
	VEC(struct probe_point) points; /* the entry is first; none if it cannot be probed */
	/* Why there is no point at all, or only the entry; otherwise NULL. */
	const char *problem;
	bool jumps_away; /* to code whose returns are not among the points */
};

void probes_find(const struct function *function, struct probes *probes);
void probes_deinit(struct probes *probes);
