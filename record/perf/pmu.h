/* The PMUs that sysfs describes: their events, and where each term goes in a config word. */
#pragma once

#include "record/perf/spec.h"

struct pmu {
	char *folder;
	const char *name;
	uint32_t type;
	bool core; /* it counts what a CPU core does */
};

struct pmus {
	struct pmu *items;
	size_t count, capacity;
};

void pmus_read(struct pmus *pmus, const char *folder);
void pmus_deinit(struct pmus *pmus);

/* Adds the CPUs that its events must be opened on, if it names any. */
void pmu_cpus(const struct pmu *pmu, struct numbers *cpus);

void pmu_events(const struct pmu *pmu, struct strings *names);
bool pmu_has_event(const struct pmu *pmu, const char *name);

/* Adds to @spec the variant that @terms, such as "event=0x3c,edge,period=1000", describe. */
struct error *pmu_add_variant(const struct pmu *pmu, const char *terms, struct event_spec *spec);
