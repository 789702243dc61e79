#include "script/export/caveats.h"

#include <inttypes.h>

void caveats_list(const struct trace_summary *summary, struct strings *caveats)
{
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(summary);
	uint64_t lost = shortfall.lost;
	bool damaged = summary->damage.count;

	vec_for_each(run, &summary->runs)
		damaged |= (*run)->totals.salvaged;
	if (damaged)
		strings_add(caveats, "The trace was damaged or cut short, so events are missing.");
	if (shortfall.throttles)
		strings_add(caveats, "The kernel throttled sampling, so samples are missing.");
	vec_for_each(event, &shortfall.multiplexed)
		vec_push(caveats,
			 mem_printf("%s was multiplexed, and counted for %.1f%% of the time.",
				    event->name, multiplexed_percent(event)));
	if (lost)
		vec_push(caveats, mem_printf("%" PRIu64 " event%s lost while recording.", lost,
					     lost == 1 ? " was" : "s were"));
}
