/* A perf buffer as a feed: the counters that write into it, its losses, and its records. */
#pragma once

#include <pthread.h>

#include "record/perf/multiplex.h"
#include "record/perf/offcpu.h"
#include "record/perf/ring.h"
#include "record/perf/selection.h"

/* One event, opened on one CPU for one thread, or for all. */
struct counter {
	int fd;
	int32_t tid; /* -1 for all */
	const struct perf_event *event;
	uint64_t lost; /* told so far; drain thread */
};

/* What read() gives for a counter. Before Linux 6.0 it ends before @lost. */
struct counter_reading {
	uint64_t value, enabled, running, lost;
};

/* What the channels of a capture share. */
struct channel_group {
	const struct target *target;
	struct python *python;
	bool lost_counts;
	/* Some threads may have both a counter of their own and an inherited one. */
	bool may_overlap;
	/* By tid: the counter that is kept for each (event, CPU). Worker thread. */
	struct map chosen;
	struct off_cpu off_cpu;
	bool has_off_cpu;
};

struct channel {
	struct feed feed;
	struct channel_group *group;
	struct perf_ring ring;
	enum loss_cause
		overflow_cause; /* LOSS_RING, or LOSS_MEMLOCK if no -m can enlarge the ring */
	int cpu;
	bool untraced;	      /* it has the task records of the whole machine, for -G */
	pthread_mutex_t lock; /* for the counters, which CPU hotplug adds to */
	VEC(struct counter *) counters;
	struct map by_id;
	bool overflowed; /* since the losses were last read */
	uint64_t losses_read_at;
	/* For task records: the time of the latest, and of the one before a loss that is untold. */
	uint64_t latest, gap_start;
};

void channel_init(struct channel *channel, struct channel_group *group, int cpu, bool sideband);

/* For one channel of a group with --off-cpu. */
void channel_watch_gaps(struct channel *channel);
void channel_deinit(struct channel *channel);

/* Takes over @fd, and points its output at the channel's ring. Returns 0 or an errno. */
int channel_add(struct channel *channel, int fd, int32_t tid, const struct perf_event *event);

/* Adds the times of the channel's counters of @event. */
void channel_read_times(const struct channel *channel, const struct perf_event *event,
			struct counter_times_list *times);

void channel_group_deinit(struct channel_group *group);
