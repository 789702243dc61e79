/* What the views of threads' time share: their figures, their clipping and their sources. */
#pragma once

#include "format/container/summary.h"
#include "format/payload/wait.h"
#include "report/table.h"

/* Three digits and a unit: "1.76 s", "30.1 ms", "870 ns". It holds its own text. */
struct time_text {
	char text[24];
};

struct time_text time_text(uint64_t time);

/* A time_text() for people, and nanoseconds for programs. */
void table_time(struct table *table, uint64_t time);

/* What was not recorded: "-" for people, null in JSON and nothing in CSV. */
void table_unknown(struct table *table);

/* The fields of an EVENT_WAIT, with only so much of its two times as lies within --time. */
struct wait wait_within(const struct event *event, const struct filter *filter);

/* The part of a run that --time covers. It is final once the run has been read. */
struct time_range run_within(const struct run *run, const struct filter *filter);

/* The sum of those parts. */
uint64_t trace_time_within(const struct trace_summary *trace, const struct filter *filter);

bool run_has_source(const struct run *run, enum source_kind kind);

/* Whether any run has one. */
bool trace_has_source(const struct trace_summary *trace, enum source_kind kind);

/* Where the times of a run's threads come from. All zeroes is none yet. */
struct clocks {
	const struct run *run;
	bool sched;
	/* Without --sched, the first source of samples of each sort; otherwise NULL. */
	const struct source *on_cpu, *off_cpu;
};

struct clocks clocks_of(const struct run *run);

/* The same, for each event in turn. */
static inline const struct clocks *clocks_follow(struct clocks *clocks, const struct event *event)
{
	if (unlikely(clocks->run != event->run))
		*clocks = clocks_of(event->run);
	return clocks;
}

/* The CPU time that @event stands for: exact with --sched, and otherwise a sample's. */
static inline uint64_t clocks_cpu_time(const struct clocks *clocks, const struct event *event)
{
	if (event->type == EVENT_RUNNING)
		return event_time_within(event);
	return event->type == EVENT_SAMPLE && event_source(event) == clocks->on_cpu ?
		       event->period :
		       0;
}

static inline bool clocks_is_off_cpu(const struct clocks *clocks, const struct event *event)
{
	return event->type == EVENT_SAMPLE && event_source(event) == clocks->off_cpu;
}

/* Says on stderr, if a run has no @kind, what the view then @lacks and the flag that records it. */
void trace_ask_for(const struct trace_summary *trace, enum source_kind kind, const char *lacks);
