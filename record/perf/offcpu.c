#include "record/perf/offcpu.h"

#include <stdatomic.h>

/* A copy of a sample. */
struct kept_sample {
	struct raw_event raw;
	uint8_t stack[];
};

/* What has come of a thread since it was last seen to run. */
struct sleeper {
	const struct schema *schema;
	uint64_t since;
	uint64_t marks;
	bool asleep; /* its switch record has come too */
	struct kept_sample *sample;
};

static void sleeper_destroy(struct sleeper *sleeper)
{
	if (sleeper)
		free(sleeper->sample);
	free(sleeper);
}

/* Whether records may have been lost since it left its CPU: it may have run, and slept again. */
static bool is_in_doubt(const struct off_cpu *off_cpu, const struct sleeper *sleeper)
{
	return sleeper->since <= off_cpu->gap_end;
}

static bool has_exited(const struct off_cpu *off_cpu, const struct raw_event *raw)
{
	uint64_t exit = map_get(&off_cpu->exits, raw->tid);

	return exit && exit <= raw->time;
}

/* The sleep that a mark or a sample is of; NULL if the thread's sleeps are not followed. */
static struct sleeper *begin_sleep(struct off_cpu *off_cpu, const struct raw_event *raw)
{
	struct sleeper *sleeper = map_get_pointer(&off_cpu->sleepers, raw->tid);

	if (raw->tid <= 0 || has_exited(off_cpu, raw))
		return NULL;
	if (sleeper && (!sleeper->asleep || is_in_doubt(off_cpu, sleeper)))
		return sleeper;
	/* An earlier sleep may have ended outside the target, as on another CPU than that of -C. */
	sleeper_destroy(sleeper);
	sleeper = mem_dup(&(struct sleeper){ .schema = raw->schema, .since = raw->time },
			  sizeof(*sleeper));
	map_put_pointer(&off_cpu->sleepers, raw->tid, sleeper);
	return sleeper;
}

/* Leaves a sample, the loss of the sleeps that were marked, or RAW_NONE. */
static void end_sleep(const struct off_cpu *off_cpu, const struct sleeper *sleeper, uint64_t time,
		      struct raw_event *raw)
{
	if (sleeper->sample && !is_in_doubt(off_cpu, sleeper)) {
		*raw = sleeper->sample->raw;
		raw->period = time - MIN(time, raw->time);
		raw->time = time;
		return;
	}
	*raw = (struct raw_event){ .type = sleeper->marks ? RAW_LOST : RAW_NONE,
				   .pid = -1,
				   .tid = -1,
				   .cpu = -1,
				   .time = time,
				   .schema = sleeper->schema,
				   .lost = { .count = sleeper->marks, .cause = LOSS_RING } };
}

void off_cpu_mark(struct off_cpu *off_cpu, struct raw_event *raw)
{
	struct sleeper *sleeper = begin_sleep(off_cpu, raw);

	if (sleeper)
		sleeper->marks++;
	raw->type = RAW_NONE;
}

static void keep_sample(struct sleeper *sleeper, const struct raw_event *raw)
{
	free(sleeper->sample);
	sleeper->sample = mem_alloc(sizeof(*sleeper->sample) + raw_stack_size(&raw->stack));
	sleeper->sample->raw = *raw;
	sleeper->sample->raw.stack = raw_stack_copy(&raw->stack, sleeper->sample->stack);
}

void off_cpu_filter(struct off_cpu *off_cpu, struct raw_event *raw)
{
	const bool is_sample = raw->type == RAW_MEASURED;
	struct sleeper *sleeper = is_sample ? begin_sleep(off_cpu, raw) :
					      map_get_pointer(&off_cpu->sleepers, raw->tid);

	raw->type = RAW_NONE;
	if (!sleeper)
		return;
	if (is_sample) {
		keep_sample(sleeper, raw);
		sleeper->sample->raw.type = RAW_MEASURED;
		return;
	}
	if (raw->context_switch.out && !raw->context_switch.preempted) {
		sleeper->asleep = true;
		return;
	}
	map_remove(&off_cpu->sleepers, raw->tid);
	sleeper_destroy(off_cpu->leaving);
	off_cpu->leaving = sleeper;
	if (!raw->context_switch.out || is_in_doubt(off_cpu, sleeper))
		end_sleep(off_cpu, sleeper, raw->time, raw);
}

void off_cpu_see_loss(struct off_cpu *off_cpu, struct raw_event *raw)
{
	if (raw->type != RAW_LOST || raw->schema != &off_cpu->gap)
		return;
	off_cpu->gap_end = MAX(off_cpu->gap_end, raw->lost.until);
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
	while (!off_cpu->finished) {
		off_cpu->cursor = map_next(&off_cpu->sleepers, off_cpu->cursor);
		off_cpu->finished = !off_cpu->cursor;
		if (off_cpu->finished)
			break;
		end_sleep(off_cpu, off_cpu->cursor->pointer, time, raw);
		if (raw->type != RAW_NONE)
			return true;
	}
	return false;
}

bool off_cpu_survey(struct off_cpu *off_cpu, uint64_t time, struct raw_event *raw)
{
	if (!off_cpu->cursor && !atomic_exchange(&off_cpu->survey_wanted, false))
		return false;
	while ((off_cpu->cursor = map_next(&off_cpu->sleepers, off_cpu->cursor))) {
		end_sleep(off_cpu, off_cpu->cursor->pointer, time, raw);
		raw->flags |= EVENT_INTERIM | EVENT_UNFINISHED;
		if (raw->type == RAW_MEASURED)
			return true;
	}
	return false;
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
	map_for_each(entry, &off_cpu->sleepers)
		sleeper_destroy(entry->pointer);
	map_deinit(&off_cpu->sleepers);
	map_deinit(&off_cpu->exits);
	sleeper_destroy(off_cpu->leaving);
}
