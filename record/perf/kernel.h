/* perf_event_open(): what this kernel offers this user, and why it refuses. */
#pragma once

#include <linux/perf_event.h>

#include "record/target.h"

struct perf_features {
	bool kernel;	  /* we may look into it */
	bool lost_counts; /* PERF_FORMAT_LOST, since 6.0 */
	bool build_ids;	  /* in mapping records, since 5.12 */
	bool cgroups;	  /* in samples, since 5.7 */
	uint32_t max_stack;
	uint64_t max_rate;
};

/* Fails if no event can be opened at all. */
struct error *perf_features_probe(struct perf_features *features);

/* An event that counts nothing and needs no privilege, disabled, on kt's clock. */
struct perf_event_attr perf_dummy_attr(void);

/* Returns a close-on-exec descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* 0 if @attr can be opened on ourselves, or else the errno. */
int perf_try(const struct perf_event_attr *attr, int cpu);

bool perf_can_count(uint32_t type, uint64_t config);

/* Why opening the event @name on thread @tid of @target, or with -1 on a CPU, gave @errnum. */
RETURNS_ERROR struct error *perf_refusal(int errnum, const char *name,
					 const struct perf_event_attr *attr,
					 const struct target *target, int tid);

/* The most that all rings may take, if the user has no other recording. SIZE_MAX for no limit. */
size_t perf_lockable_bytes(void);

int64_t perf_sysctl(const char *name, int64_t fallback);
