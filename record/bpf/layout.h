/* How the CPUs share the buffers. */
#pragma once

#include "bpf/shared.h"
#include "record/target.h"

/*
 * Gives each of the @online CPUs a slot, and every CPU a ring, which at least @share of the online
 * ones have in common. Sets config->ring_count, and returns the number of slots.
 */
uint32_t layout_cpus(struct tracer_config *config, const struct numbers *online, uint32_t share);
