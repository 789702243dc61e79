/*
 * The tasks, mappings and cgroups that exist now, and the recorder's warnings so far, as the events
 * of a recording have told them. A file that starts in mid-recording opens with these.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/sink.h"

/* All zeroes is an empty one. */
struct inventory {
	struct map threads;   /* by tid */
	struct map processes; /* by pid */
	struct map cgroups;   /* by the kernel's id */
	struct strings notes;
};

/* The kinds of event that inventory_add() needs. */
#define INVENTORY_TRAITS (KIND_LIFE | KIND_MAPPING | KIND_CGROUP | KIND_NOTICE)

void inventory_add(struct inventory *inventory, const struct event *event);

/*
 * Forgets the threads and cgroups that are gone though no event said so, as happens to a thread
 * that exits outside the cgroup of -G. The events have reached @time.
 */
void inventory_prune(struct inventory *inventory, uint64_t time);

/* Gives @sink all of it, as events at @time with the flag EVENT_RESTATED. */
struct error *inventory_restate(const struct inventory *inventory, uint64_t time,
				struct event_sink *sink);

void inventory_deinit(struct inventory *inventory);
