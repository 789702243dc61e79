/*
 * Finds the events that had to take turns on a hardware counter.
 *
 * The kernel gives each counter a time enabled and a time running. For a counter on a whole CPU,
 * the difference is multiplexing. A thread has a counter for each CPU, though, and each of those is
 * enabled wherever the thread runs, but running only on its own CPU. So the thread's times running
 * are added up, and compared with one time enabled.
 *
 * Time on a CPU where the event was not opened (-C, a hybrid CPU) is not multiplexing. Its share is
 * known from the side-band event, which is on every CPU and needs no hardware counter.
 */
#pragma once

#include "format/model/run.h"

/* Counters are not switched at the same instant, so a small difference means nothing. */
#define MULTIPLEX_TOLERANCE 0.01
/* On Linux 6.1, a cgroup's clock runs on at each switch until its software events are out too. */
#define MULTIPLEX_TOLERANCE_IN_CGROUP 0.05

struct counter_times {
	int32_t tid; /* -1 for a whole CPU */
	int32_t cpu;
	uint64_t enabled, running;
};

struct counter_times_list {
	struct counter_times *items;
	size_t count, capacity;
};

/*
 * Sets the times of @result from those of all the counters of one event, and of the side-band.
 * Returns whether the event missed more than the share @tolerance of its time.
 */
bool multiplexing_measure(const struct counter_times_list *event,
			  const struct counter_times_list *sideband, double tolerance,
			  struct multiplexing *result);
