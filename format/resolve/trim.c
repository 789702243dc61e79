#include "format/resolve/trim.h"

/* The program, its caller, the tracepoint's stub and its iterator, with some to spare. */
#define HOOK_MAX_DEPTH 6

static bool is_one_of(const struct site *site, const char *const *prefixes)
{
	for (; site->frame.symbol && *prefixes; prefixes++)
		if (starts_with(site->frame.symbol->name, *prefixes))
			return true;
	return false;
}

static void drop_hook(struct walker *walker)
{
	static const char *const hooks[] = { "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
					     "__traceiter_", NULL };
	const struct site **sites = walker->sites.items;
	size_t depth = 0;

	for (size_t i = 0; i < HOOK_MAX_DEPTH && i + 1 < walker->sites.count; i++)
		if (is_one_of(sites[i], hooks))
			depth = i + 1;
	walker->sites.count -= depth;
	if (depth)
		memmove(sites, sites + depth, walker->sites.count * sizeof(*sites));
}

static void drop_interrupted(struct walker *walker)
{
	static const char *const entries[] = {
		"handle_softirqs", "__do_softirq", /* on any processor */
		"asm_sysvec_",	   "asm_common_interrupt", "el1h_64_irq",
		"el0t_64_irq",	   "el0t_32_irq",	   NULL,
	};

	for (size_t i = 0; i < walker->sites.count; i++)
		if (is_one_of(walker->sites.items[i], entries))
			walker->sites.count = i + 1;
}

void trim_kernel_frames(struct walker *walker)
{
	if (walker->walk->raw.in_hook)
		drop_hook(walker);
	if (walker->walk->raw.in_interrupt)
		drop_interrupted(walker);
}
