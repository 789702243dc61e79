#include "format/span/clocks.h"

struct wait wait_within(const struct event *event, const struct filter *filter)
{
	struct wait wait = wait_decode(event);

	if (likely(!event->clipped))
		return wait;

	uint64_t first = filter_window(filter, event->run).first;
	uint64_t before = first - MIN(first, event->time), within = event_time_within(event);

	wait.blocked = MIN(wait.blocked - MIN(wait.blocked, before), within);
	wait.runnable = within - wait.blocked;
	return wait;
}

bool run_has_source(const struct run *run, enum source_kind kind)
{
	vec_for_each(source, &run->sources)
		if (source->kind == kind)
			return true;
	return false;
}

struct clocks clocks_of(const struct run *run)
{
	struct clocks clocks = { .run = run, .sched = run_has_source(run, SOURCE_SCHED) };

	vec_for_each(source, &run->sources) {
		const struct source **first =
			source->flags & SOURCE_OFF_CPU ? &clocks.off_cpu : &clocks.on_cpu;

		if (!clocks.sched && !*first && source->kind == SOURCE_SAMPLES &&
		    source->flags & SOURCE_NANOSECONDS)
			*first = source;
	}
	return clocks;
}
