/* The names of counter events, as -e takes them, in the kernel's numbers. */
#pragma once

#include <linux/perf_event.h>

#include "record/target.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* How the event is counted on some CPUs. A hybrid machine has one for each kind of core. */
struct event_variant {
	uint32_t type;
	uint64_t config[3];
	struct numbers cpus; /* empty for all */
	/* How it departs from the event's attr, so that its PMU accepts it. */
	unsigned precision_given_up;
	bool guest_inverted; /* exclude_guest */
};

struct event_spec {
	char *name;
	VEC(struct event_variant) variants;
	struct numbers missing_cpus; /* of the kinds of core that lack it */
	uint64_t frequency, period;  /* from the terms freq= and period=; else 0 */
	/* From the modifiers. If none of the first three is set, all levels count. */
	bool user, kernel, hypervisor, host, guest;
	unsigned precise;
	bool most_precise;
};

/*
 * Parses a hardware, cache, software, raw or PMU event. @pmus is PMU_FOLDER. If @text names none
 * of those, that is no error, and @spec has no variants. @spec needs its deinit either way.
 */
struct error *event_spec_parse(struct event_spec *spec, const char *text, const char *pmus);
void event_spec_deinit(struct event_spec *spec);

/* Applies letters such as "upp". False, and no change, if one is not a modifier. */
bool event_spec_modify(struct event_spec *spec, const char *letters);

/* Calls @visit with each name that the kernel defines for all machines. @alias may be NULL. */
void generic_events_visit(void (*visit)(void *context, const char *name, const char *alias,
					uint32_t type, uint64_t config),
			  void *context);
