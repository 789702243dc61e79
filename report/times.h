/* What the views of threads' time share: their figures, their clipping and their sources. */
#pragma once

#include "format/container/summary.h"
#include "format/span/clocks.h"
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

/* The part of a run that --time covers. It is final once the run has been read. */
struct time_range run_within(const struct run *run, const struct filter *filter);

/* The sum of those parts, without the pauses in them. */
uint64_t trace_time_within(const struct trace_summary *trace, const struct filter *filter);

/* For how long its runs were paused, whatever --time says. */
uint64_t trace_paused_time(const struct trace_summary *trace);

/* Whether any run has a source of @kind. */
bool trace_has_source(const struct trace_summary *trace, enum source_kind kind);

/* Says on stderr, if a run has no @kind, what the view then @lacks and the flag that records it. */
void trace_ask_for(const struct trace_summary *trace, enum source_kind kind, const char *lacks);
