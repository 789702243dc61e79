#include "record/bpf/layout.h"

uint32_t layout_cpus(struct tracer_config *config, const struct numbers *online, uint32_t share)
{
	uint32_t slots = 0;

	share = MAX(share, howmany(online->count, TRACER_MAX_RINGS));
	config->ring_count = MAX(howmany(online->count, share), 1);
	for (uint32_t cpu = 0; cpu < TRACER_MAX_CPUS; cpu++) {
		config->cpus[cpu].slot = NO_SLOT;
		config->cpus[cpu].ring = cpu % config->ring_count;
	}
	vec_for_each(cpu, online) {
		if (*cpu >= TRACER_MAX_CPUS)
			continue;
		config->cpus[*cpu].slot = slots;
		config->cpus[*cpu].ring = slots++ / share;
	}
	return slots;
}
