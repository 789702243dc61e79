#include "record/perf/multiplex.h"

#include "format/base/map.h"

struct thread_times {
	uint64_t enabled;
	uint64_t on_any_cpu, on_event_cpus; /* by the side-band's clock */
};

bool multiplexing_measure(const struct counter_times_list *event,
			  const struct counter_times_list *sideband, double tolerance,
			  struct multiplexing *result)
{
	AUTO(map_deinit) struct map by_tid = { 0 }, opened = { 0 };
	AUTO_FREE struct thread_times *threads = mem_zalloc(event->count + 1, sizeof(*threads));
	size_t thread_count = 0;

	result->enabled = result->running = 0;
	vec_for_each(counter, event) {
		result->running += counter->running;
		if (counter->tid < 0) {
			result->enabled += counter->enabled;
			continue;
		}

		struct thread_times *thread = map_get_pointer(&by_tid, counter->tid);

		if (!thread) {
			thread = &threads[thread_count++];
			thread->enabled = UINT64_MAX;
			map_put_pointer(&by_tid, counter->tid, thread);
		}
		/* The least is the time for which all of the thread's counters were on. */
		thread->enabled = MIN(thread->enabled, counter->enabled);
		map_put(&opened, map_key(counter->tid, counter->cpu), 1);
	}
	vec_for_each(counter, sideband) {
		struct thread_times *thread = map_get_pointer(&by_tid, counter->tid);

		if (!thread)
			continue;
		thread->on_any_cpu += counter->running;
		if (map_get(&opened, map_key(counter->tid, counter->cpu)))
			thread->on_event_cpus += counter->running;
	}
	for (const struct thread_times *thread = threads; thread < threads + thread_count; thread++)
		if (thread->on_any_cpu)
			result->enabled += (unsigned __int128)thread->enabled *
					   thread->on_event_cpus / thread->on_any_cpu;
	return (double)result->running < (1 - tolerance) * (double)result->enabled;
}
