#include "report/times.h"

#include <math.h>
#include <stdio.h>

#include "format/cli/message.h"

struct time_text time_text(uint64_t time)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct time_text result = { "0" };
	double scaled = (double)time;
	size_t unit = 0;

	for (; scaled >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		scaled /= 1000;

	int decimals = unit ? (scaled < 9.995) + (scaled < 99.95) : 0;

	if (time)
		snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, scaled,
			 units[unit]);
	return result;
}

void table_time(struct table *table, uint64_t time)
{
	if (style_is_for_people(table->style))
		table_text(table, time_text(time).text);
	else
		table_number(table, time);
}

void table_unknown(struct table *table)
{
	if (style_is_for_people(table->style))
		table_text(table, "-");
	else
		table_real(table, NAN, 0);
}

struct time_range run_within(const struct run *run, const struct filter *filter)
{
	struct time_range window = filter_window(filter, run);
	uint64_t first = MAX(window.first, run->start_time);

	return (struct time_range){ first, MAX(first, MIN(window.last, run->totals.end_time)) };
}

uint64_t trace_time_within(const struct trace_summary *trace, const struct filter *filter)
{
	uint64_t time = 0;

	vec_for_each(run, &trace->runs)
		time = add_saturating(time, run_active_time(*run, run_within(*run, filter)));
	return time;
}

uint64_t trace_paused_time(const struct trace_summary *trace)
{
	uint64_t paused = 0;

	vec_for_each(run, &trace->runs) {
		struct time_range whole = { (*run)->start_time, (*run)->totals.end_time };

		paused = add_saturating(paused, run_paused_time(*run, whole));
	}
	return paused;
}

bool trace_has_source(const struct trace_summary *trace, enum source_kind kind)
{
	vec_for_each(run, &trace->runs)
		if (run_has_source(*run, kind))
			return true;
	return false;
}

void trace_ask_for(const struct trace_summary *trace, enum source_kind kind, const char *lacks)
{
	const char *flag = kind == SOURCE_SCHED ? "--sched" : "--syscalls";
	size_t without = 0;

	vec_for_each(run, &trace->runs)
		without += !run_has_source(*run, kind);
	if (without)
		message("%s recorded without %s, so %s; use kt-record %s or --full",
			without == trace->runs.count ? "the trace was" : "some runs were", flag,
			lacks, flag);
}
