/* Finds out, by trial, how each kind of core will take an event. */
#pragma once

#include "record/perf/spec.h"

/* As perf_try(): 0 if @attr can be opened on @cpu, or else the errno. */
typedef int perf_trial(const struct perf_event_attr *attr, int cpu);

/* @attr with what @variant adds. */
struct perf_event_attr variant_attr(const struct event_variant *variant,
				    const struct perf_event_attr *attr);

/*
 * Changes each variant of @spec to a form of @attr that the kernel accepts. If some kinds of core
 * have the event, those that lack it lose their variant, and their CPUs join @spec->missing_cpus.
 * Returns whether any variant could be opened. If none could, all are left as they were asked
 * for, so that opening them in earnest tells why.
 */
bool event_negotiate(struct event_spec *spec, const struct perf_event_attr *attr,
		     perf_trial *trial);
