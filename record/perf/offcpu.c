#include "record/perf/offcpu.h"

struct sleeper {
	struct raw_event sample;
	uint8_t stack[];
};

static struct sleeper *sleeper_create(const struct raw_event *sample)
{
	struct sleeper *sleeper = mem_alloc(sizeof(*sleeper) + raw_stack_size(&sample->stack));

	sleeper->sample = *sample;
	sleeper->sample.stack = raw_stack_copy(&sample->stack, sleeper->stack);
	return sleeper;
}

static void wake(const struct sleeper *sleeper, uint64_t time, struct raw_event *raw)
{
	*raw = sleeper->sample;
	raw->period = time - MIN(time, raw->time);
	raw->time = time;
}

static bool has_exited(const struct off_cpu *off_cpu, const struct raw_event *raw)
{
	uint64_t exit = map_get(&off_cpu->exits, raw->tid);

	return exit && exit <= raw->time;
}

void off_cpu_filter(struct off_cpu *off_cpu, struct raw_event *raw)
{
	bool sample = raw->type == RAW_MEASURED;

	/* A thread that goes to sleep: its sample, which came just before, stays. */
	if (!sample && raw->context_switch.out && !raw->context_switch.preempted) {
		raw->type = RAW_NONE;
		return;
	}
	free(off_cpu->leaving);
	off_cpu->leaving = map_get_pointer(&off_cpu->sleepers, raw->tid);
	map_remove(&off_cpu->sleepers, raw->tid);
	if (sample && raw->tid > 0 && !has_exited(off_cpu, raw))
		map_put_pointer(&off_cpu->sleepers, raw->tid, sleeper_create(raw));
	if (!sample && !raw->context_switch.out && off_cpu->leaving)
		wake(off_cpu->leaving, raw->time, raw);
	else
		raw->type = RAW_NONE;
}

void off_cpu_see_task(struct off_cpu *off_cpu, const struct raw_event *raw)
{
	/* An exec from a second thread takes over the tid of the leader, which has exited. */
	bool born = raw->type == RAW_FORK || (raw->type == RAW_COMM && raw->flags & EVENT_EXEC);

	if (raw->type == RAW_EXIT)
		map_put(&off_cpu->exits, raw->tid, raw->time);
	else if (born && has_exited(off_cpu, raw))
		map_remove(&off_cpu->exits, raw->tid);
}

bool off_cpu_finish(struct off_cpu *off_cpu, uint64_t time, struct raw_event *raw)
{
	off_cpu->cursor = map_next(&off_cpu->sleepers, off_cpu->cursor);
	if (off_cpu->cursor)
		wake(off_cpu->cursor->pointer, time, raw);
	return off_cpu->cursor;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
	map_for_each(entry, &off_cpu->sleepers)
		free(entry->pointer);
	map_deinit(&off_cpu->sleepers);
	map_deinit(&off_cpu->exits);
	free(off_cpu->leaving);
}
