/* What a resolver's caller needs to know of this machine, before there is a resolver. */
#include "format/base/pool.h"
#include "format/resolve/resolver.h"
#include "format/symbols/arch.h"

/* The tracking thread has about half as much work for a sample as a worker, and so limits them. */
#define WORKERS_MAX_COUNT 16

unsigned resolver_default_workers(void)
{
	const unsigned cpus = usable_cpus();

	return MIN(cpus, WORKERS_MAX_COUNT);
}

uint64_t resolver_user_regs(void)
{
	return arch_native() ? arch_register_mask(arch_native()) : 0;
}
