/* The counters of the runs, as findings of their own and as the exact totals of sampled events. */
#include "report/gate/comparison.h"

#define USER_ONLY_SUFFIX ":u"

/* Samples beyond a counter are of tasks that it missed: those that the command did not wait for. */
#define LEAST_COVERAGE 0.95

/* What --gate takes even if no run has it. */
static const char *const usual_names[] = {
	COUNTER_WALL,
	COUNTER_CPU,
	COUNTER_USER,
	COUNTER_SYSTEM,
	COUNTER_RSS,
	COUNTER_MINOR_FAULTS,
	COUNTER_MAJOR_FAULTS,
	COUNTER_VOLUNTARY_SWITCHES,
	COUNTER_INVOLUNTARY_SWITCHES,
	COUNTER_READ,
	COUNTER_WRITTEN,
	COUNTER_DISK_READ,
	COUNTER_DISK_WRITTEN,
	COUNTER_INSTRUCTIONS,
	COUNTER_CYCLES,
};

/* One counter in all the runs. */
struct readings {
	double *values[SIDES];
	size_t found[SIDES];
	bool multiplexed[SIDES];
	enum counter_unit unit;
};

static void readings_deinit(struct readings *readings)
{
	for (enum side side = 0; side < SIDES; side++)
		free(readings->values[side]);
}

static bool read_counter(const struct run *run, const char *name, struct run_counter *counter)
{
	const bool is_cpu = !strcmp(name, COUNTER_CPU);
	const struct run_counter *found = run_find_counter(run, is_cpu ? COUNTER_USER : name);
	const struct run_counter *system = run_find_counter(run, COUNTER_SYSTEM);

	if (!found || (is_cpu && !system))
		return false;
	*counter = *found;
	if (is_cpu)
		counter->value = add_saturating(counter->value, system->value);
	return true;
}

/* Returns whether every run has the counter, and counted it all the time. */
static bool readings_take(struct readings *readings, const struct comparison *comparison,
			  const char *name)
{
	bool whole = true;

	for (enum side side = 0; side < SIDES; side++) {
		size_t runs = comparison_runs(comparison, side);

		readings->values[side] = mem_zalloc(runs + 1, sizeof(double));
		for (size_t i = 0; i < runs; i++) {
			struct run_counter counter;

			if (!read_counter(comparison->sides[side].summary->runs.items[i], name,
					  &counter))
				continue;
			readings->values[side][i] = (double)counter.value;
			readings->found[side]++;
			readings->multiplexed[side] |= counter_is_multiplexed(&counter);
			readings->unit = counter.unit;
		}
		whole &= runs && readings->found[side] == runs && !readings->multiplexed[side];
	}
	return whole;
}

/* The counter that totals the same thing as the samples of @metric would have this name. */
static const char *counter_of_metric(const struct metric *metric)
{
	const char *name = metric->source->name;

	return !strcmp(name, "cpu-clock") || !strcmp(name, "task-clock") ? COUNTER_CPU : name;
}

/* Counters cover the whole command, even while it is paused or on a CPU that is not sampled. */
static bool is_narrowed(const struct run *run)
{
	vec_for_each(note, &run->notes)
		if (starts_with(*note, NOTE_SELECTION))
			return true;
	return run->flags & (RUN_SYSTEM_WIDE | RUN_FILTERED) || run->pauses.count;
}

static bool samples_whole_command(const struct comparison *comparison)
{
	struct filter others = *comparison->options.filter;

	others.events = (struct strings){ 0 };
	for (enum side side = 0; side < SIDES; side++)
		vec_for_each(run, &comparison->sides[side].summary->runs)
			if (is_narrowed(*run))
				return false;
	return filter_is_empty(&others);
}

bool comparison_count_exactly(const struct comparison *comparison, const struct metric *metric,
			      double *const costs[SIDES])
{
	AUTO(readings_deinit) struct readings readings = { 0 };
	size_t pairs = comparison->partners.count;

	if (!pairs || metric->measure != MEASURE_PERIOD || metric_is_complete(metric) ||
	    !samples_whole_command(comparison) ||
	    !readings_take(&readings, comparison, counter_of_metric(metric)))
		return false;
	for (enum side side = 0; side < SIDES; side++)
		if (series_of(readings.values[side], pairs, 0).mean <
		    LEAST_COVERAGE * series_of(costs[side], pairs, 0).mean)
			return false;
	for (enum side side = 0; side < SIDES; side++)
		memcpy(costs[side], readings.values[side], pairs * sizeof(double));
	return true;
}

/* Whether the item of --gate asks for the counter @name. */
static bool item_names(const char *item, const char *name)
{
	return starts_with(name, item) &&
	       (!name[strlen(item)] || !strcmp(name + strlen(item), USER_ONLY_SUFFIX));
}

static bool is_gated(const struct comparison *comparison, const char *name)
{
	vec_for_each(item, comparison->options.gated)
		if (item_names(*item, name))
			return true;
	return false;
}

/* Adds to @lines why a counter cannot be compared. */
static void explain_gap(const struct comparison *comparison, const char *name,
			const struct readings *readings, struct strings *lines)
{
	const char *remedy = "only the whole recording of a command has counters";

	if (readings->multiplexed[SIDE_BASELINE] || readings->multiplexed[SIDE_NEW]) {
		lines_add(lines, "the counter '%s' was multiplexed, and is left out; %s", name,
			  MULTIPLEX_ADVICE);
		return;
	}
	if (item_names(COUNTER_INSTRUCTIONS, name) || item_names(COUNTER_CYCLES, name))
		remedy = "it needs a PMU, and the same privileges on both sides";
	lines_add(lines,
		  "the counter '%s' is in %zu of %zu baseline runs and %zu of %zu new ones; %s",
		  name, readings->found[SIDE_BASELINE], comparison_runs(comparison, SIDE_BASELINE),
		  readings->found[SIDE_NEW], comparison_runs(comparison, SIDE_NEW), remedy);
}

static void add_counter(struct comparison *comparison, const char *name)
{
	AUTO(readings_deinit) struct readings readings = { 0 };
	bool gated = is_gated(comparison, name);

	if (readings_take(&readings, comparison, name))
		comparison_add_figure(
			comparison,
			(struct figure){ .name = name, .unit = readings.unit, .advisory = !gated },
			readings.values);
	else if (gated)
		explain_gap(comparison, name, &readings, &comparison->doubts);
	else if (!strcmp(name, COUNTER_WALL) || readings.multiplexed[SIDE_BASELINE] ||
		 readings.multiplexed[SIDE_NEW])
		explain_gap(comparison, name, &readings, &comparison->warnings);
}

/* In the order of the runs' own lists. */
static void list_counters(const struct comparison *comparison, struct intern *names)
{
	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(run, &comparison->sides[side].summary->runs) {
			for (size_t i = 0; i < (*run)->totals.counter_count; i++) {
				const char *name = (*run)->totals.counters[i].name;

				if (!strcmp(name, COUNTER_USER))
					intern_string(names, COUNTER_CPU);
				intern_string(names, name);
			}
		}
	}
}

/* Adds an item of --gate to @names, unless it stands for one of them already. */
static struct error *list_item(const struct comparison *comparison, const char *item,
			       struct intern *names)
{
	AUTO_BUF struct buf known = { 0 };

	if (!strcmp(item, SPAN_MEDIAN) || !strcmp(item, SPAN_P99))
		return comparison->options.span ? NULL :
						  error_misuse("--gate %s needs --span", item);
	for (uint32_t id = 1; id <= intern_count(names); id++)
		if (item_names(item, intern_text(names, id)))
			return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(usual_names); i++) {
		if (!strcmp(item, usual_names[i])) {
			intern_string(names, item);
			return NULL;
		}
		buf_printf(&known, " %s", usual_names[i]);
	}
	return error_misuse("--gate does not know '%s'; it takes%s, and with --span, " SPAN_MEDIAN
			    " and " SPAN_P99,
			    item, buf_string(&known));
}

struct error *comparison_add_counters(struct comparison *comparison)
{
	struct keyset *keys = comparison->sides[SIDE_NEW].profile.keys;
	AUTO(intern_deinit) struct intern names = { 0 };

	list_counters(comparison, &names);
	vec_for_each(item, comparison->options.gated)
		TRY(list_item(comparison, *item, &names));
	for (uint32_t id = 1; id <= intern_count(&names); id++)
		add_counter(comparison,
			    keyset_text(keys, keyset_add_text(keys, intern_text(&names, id))));
	return NULL;
}

struct finding *comparison_counter(const struct comparison *comparison, const char *name)
{
	vec_for_each(finding, &comparison->findings)
		if (!finding->metric && !finding->figure.quantile &&
		    !strcmp(finding->figure.name, name))
			return finding;
	return NULL;
}
