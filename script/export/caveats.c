#include "script/export/caveats.h"

#include <inttypes.h>

void caveats_list(const struct trace_summary *summary, struct strings *caveats)
{
	uint64_t lost = trace_summary_lost(summary);
	bool throttled = false, damaged = summary->damage.count;

	vec_for_each(run, &summary->runs) {
		throttled |= (*run)->totals.throttles > 0;
		damaged |= (*run)->totals.salvaged;
	}
	if (damaged)
		strings_add(caveats, "The trace was damaged or cut short, so events are missing.");
	if (throttled)
		strings_add(caveats, "The kernel throttled sampling, so samples are missing.");
	if (lost)
		vec_push(caveats, mem_printf("%" PRIu64 " event%s lost while recording.", lost,
					     lost == 1 ? " was" : "s were"));
}
