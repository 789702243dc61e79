/* The recorder's side of the target filter in bpf/target.h. */
#pragma once

#include "record/bpf/skeleton.h"
#include "record/target.h"

struct error *filter_configure(struct tracer_config *config, const struct target *target);

/* Before loading. Only the @first object of a recording loads the filter's programs. */
void filter_prepare(const struct skeleton *bpf, const struct target *target, bool first);

/* Marks the tasks that exist. The fork program must be attached already. */
struct error *filter_seed(const struct skeleton *bpf, const struct target *target,
			  const struct tracer_state *state);

/* Runs an attached iterator over all tasks. Returns 0 or an errno. Any thread. */
MUST_CHECK int tasks_iterate(const struct bpf_link *link);
