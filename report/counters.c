#include "report/counters.h"

#include <inttypes.h>
#include <math.h>

#include "format/base/intern.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "report/consumer.h"
#include "report/times.h"

/* One counter over the runs that have it. The mean and the squares follow Welford's method. */
struct spread {
	const struct run_counter *first;
	uint64_t runs, min, max;
	double mean, squares;
	double least_counted; /* the smallest share of its time for which a run counted it */
};

struct spreads {
	struct intern names;
	VEC(struct spread) list; /* by the name's id, less 1 */
	uint64_t runs, failed, together, partly_sampled;
};

static void spreads_deinit(struct spreads *spreads)
{
	intern_deinit(&spreads->names);
	vec_deinit(&spreads->list);
}

static void spread_add(struct spread *spread, const struct run_counter *counter)
{
	double value = (double)counter->value, distance = value - spread->mean;

	if (!spread->runs)
		*spread =
			(struct spread){ .first = counter, .min = UINT64_MAX, .least_counted = 1 };
	spread->mean += distance / (double)++spread->runs;
	spread->squares += distance * (value - spread->mean);
	spread->min = MIN(spread->min, counter->value);
	spread->max = MAX(spread->max, counter->value);
	if (counter_is_multiplexed(counter))
		spread->least_counted = MIN(spread->least_counted,
					    (double)counter->running / (double)counter->enabled);
}

/* The sample standard deviation; not a number for one run. */
static double spread_deviation(const struct spread *spread)
{
	return spread->runs > 1 ? sqrt(spread->squares / (double)(spread->runs - 1)) : NAN;
}

static void spreads_add(struct spreads *spreads, const struct run *run)
{
	if (!run->totals.counter_count)
		return;
	spreads->runs++;
	spreads->failed += run->totals.exit_status > 0;
	spreads->together += run->pairing.id && run->pairing.mode == PAIR_TOGETHER;
	spreads->partly_sampled += run->pauses.count || run->part.number;
	for (size_t i = 0; i < run->totals.counter_count; i++) {
		const struct run_counter *counter = &run->totals.counters[i];
		uint32_t id = intern_string(&spreads->names, counter->name);

		spread_add(vec_slot(&spreads->list, id - 1), counter);
	}
}

/* Not a number if no run has the counter. */
static double mean_of(const struct spreads *spreads, const char *name)
{
	uint32_t id = intern_find(&spreads->names, bytes_of_string(name));
	const struct spread *spread = id ? &spreads->list.items[id - 1] : NULL;

	return spread && spread->least_counted == 1 ? spread->mean : NAN;
}

/* For programs. */

static const char *unit_name(enum counter_unit unit)
{
	static const char *const names[COUNTER_UNITS] = { "count", "ns", "bytes" };

	return names[unit];
}

static void add_columns(struct table *table, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		table_column(table, NULL, names[i], ALIGN_LEFT);
}

static void add_value(struct table *table, const struct run *run, const struct run_counter *counter)
{
	table_number(table, run->number);
	table_text(table, counter->name);
	table_number(table, counter->value);
	table_text(table, unit_name(counter->unit));
	table_bool(table, counter_is_multiplexed(counter));
	if (counter->enabled) {
		table_number(table, counter->enabled);
		table_number(table, counter->running);
	} else {
		table_skip(table);
		table_skip(table);
	}
}

static void print_values(const struct job *job, const struct trace_summary *summary)
{
	static const char *const columns[] = { "run",	      "name",	 "value",  "unit",
					       "multiplexed", "enabled", "running" };
	AUTO_TABLE struct table table = { .style = &job->options->style };

	add_columns(&table, columns, ARRAY_SIZE(columns));
	vec_for_each(run, &summary->runs)
		for (size_t i = 0; i < (*run)->totals.counter_count; i++)
			add_value(&table, *run, &(*run)->totals.counters[i]);
	table_print(&table, job->output);
}

static void print_spreads(const struct job *job, const struct spreads *spreads)
{
	static const char *const columns[] = { "name",	 "unit", "runs", "mean",
					       "stddev", "min",	 "max" };
	AUTO_TABLE struct table table = { .style = &job->options->style };

	add_columns(&table, columns, ARRAY_SIZE(columns));
	vec_for_each(spread, &spreads->list) {
		table_text(&table, spread->first->name);
		table_text(&table, unit_name(spread->first->unit));
		table_number(&table, spread->runs);
		table_real(&table, spread->mean, 3);
		table_real(&table, spread_deviation(spread), 3);
		table_number(&table, spread->min);
		table_number(&table, spread->max);
	}
	table_print(&table, job->output);
}

/* For people. */

static void add_amount(struct table *table, enum counter_unit unit, uint64_t amount)
{
	AUTO_BUF struct buf size = { 0 };

	if (unit == COUNTER_IN_NANOSECONDS) {
		table_time(table, amount);
	} else if (unit == COUNTER_IN_BYTES) {
		text_size(&size, amount);
		table_text(table, buf_string(&size));
	} else {
		table_number(table, amount);
	}
}

static void add_row(struct table *table, const struct spread *spread, uint64_t runs)
{
	enum counter_unit unit = spread->first->unit;
	double deviation = spread_deviation(spread), mean = round(spread->mean);
	AUTO_BUF struct buf share = { 0 }, name = { 0 };

	/* The largest values round up to a double that no longer fits. */
	add_amount(table, unit, mean < (double)spread->max ? (uint64_t)mean : spread->max);
	if (spread->runs > 1)
		buf_printf(&share, "%.2f%%", spread->max ? 100 * deviation / spread->mean : 0);
	table_text(table, buf_string(&share));
	add_amount(table, unit, spread->min);
	add_amount(table, unit, spread->max);
	buf_puts(&name, spread->first->name);
	if (spread->runs < runs)
		buf_printf(&name, " (in %" PRIu64 " of the runs)", spread->runs);
	if (spread->least_counted < 1)
		buf_printf(&name, " (multiplexed: counted for as little as %.0f%% of the time)",
			   floor(100 * spread->least_counted));
	table_text(table, buf_string(&name));
}

static void print_remarks(const struct spreads *spreads, const struct style *style, struct buf *out)
{
	double cpus = (mean_of(spreads, COUNTER_USER) + mean_of(spreads, COUNTER_SYSTEM)) /
		      mean_of(spreads, COUNTER_WALL);
	/* fmax() passes over what is not a number. */
	double per_cycle =
		fmax(mean_of(spreads, COUNTER_INSTRUCTIONS) / mean_of(spreads, COUNTER_CYCLES),
		     mean_of(spreads, COUNTER_INSTRUCTIONS ":u") /
			     mean_of(spreads, COUNTER_CYCLES ":u"));

	style_remark(style, out, "Counters of %" PRIu64 " run%s", spreads->runs,
		     plural(spreads->runs));
	if (isfinite(cpus))
		style_remark(style, out, "CPUs kept busy: %.2f", cpus);
	if (isfinite(per_cycle))
		style_remark(style, out, "Instructions per cycle: %.2f", per_cycle);
	if (spreads->failed)
		style_remark(style, out, "The command failed in %" PRIu64 " run%s", spreads->failed,
			     plural(spreads->failed));
	if (spreads->together)
		style_remark(style, out, "Paired together: wall time includes the other build's");
	if (spreads->partly_sampled)
		style_remark(style, out,
			     "They cover the whole command, with its pauses and all its files");
	style_remark(style, out, "%s", "");
}

static void print_for_people(const struct job *job, const struct spreads *spreads)
{
	const struct style *style = &job->options->style;
	AUTO_TABLE struct table table = { .style = style };
	bool several = spreads->runs > 1;

	print_remarks(spreads, style, &job->output->buf);
	table_column(&table, several ? "Mean" : "Value", NULL, ALIGN_RIGHT);
	table_column(&table, several ? "Std dev" : NULL, NULL, ALIGN_RIGHT);
	table_column(&table, several ? "Min" : NULL, NULL, ALIGN_RIGHT);
	table_column(&table, several ? "Max" : NULL, NULL, ALIGN_RIGHT);
	table_column(&table, "Counter", NULL, ALIGN_LEFT);
	vec_for_each(spread, &spreads->list)
		add_row(&table, spread, spreads->runs);
	table_print(&table, job->output);
}

static void warn(const struct spreads *spreads, size_t all_runs)
{
	vec_for_each(spread, &spreads->list)
		if (spread->least_counted < 1)
			message("warning: the counter %s had to share the PMU, and is too low; record fewer hardware events",
				spread->first->name);
	if (spreads->runs < all_runs)
		message("%" PRIu64
			" of %zu run%s ha%s no counters; they need a command that kt-record ran to its end, with no other target, and a cut drops them",
			all_runs - spreads->runs, all_runs, plural(all_runs),
			all_runs - spreads->runs == 1 ? "s" : "ve");
}

struct error *view_counters(const struct job *job)
{
	const struct options *options = job->options;
	AUTO(spreads_deinit) struct spreads spreads = { 0 };

	if (!filter_is_empty(&options->reader.filter) || options->keys.count)
		return error_misuse(
			"--counters are totals of whole runs, and take no filter or -s");
	TRY(consumers_scan(job->reader, options->threads, NULL, 0));

	const struct trace_summary *summary = job_begin_output(job);

	vec_for_each(run, &summary->runs)
		spreads_add(&spreads, *run);
	if (options->style.format == FORMAT_JSON) {
		buf_puts(&job->output->buf, ",\n \"counters\": ");
		print_values(job, summary);
		buf_puts(&job->output->buf, ",\n \"spread\": ");
		print_spreads(job, &spreads);
	} else if (options->style.format == FORMAT_CSV) {
		print_values(job, summary);
	} else if (spreads.runs) {
		print_for_people(job, &spreads);
	}
	output_flush(job->output);
	warn(&spreads, summary->runs.count);
	return NULL;
}
