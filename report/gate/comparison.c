#include "report/gate/comparison.h"

void comparison_deinit(struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++) {
		profile_deinit(&comparison->sides[side].profile);
		notices_deinit(&comparison->sides[side].notices);
		waits_deinit(&comparison->sides[side].waits);
		vec_deinit(&comparison->sides[side].row_findings);
		vec_deinit(&comparison->sides[side].survivors);
		vec_for_each(candidate, &comparison->candidates)
			free(candidate->costs[side]);
	}
	vec_for_each(finding, &comparison->findings) {
		vec_deinit(&finding->path);
		vec_deinit(&finding->inflow.donors);
		free(finding->wait);
	}
	vec_deinit(&comparison->partners);
	vec_deinit(&comparison->candidates);
	vec_deinit(&comparison->findings);
	strings_deinit(&comparison->doubts);
	strings_deinit(&comparison->warnings);
	strings_deinit(&comparison->advice);
}

void lines_add(struct strings *lines, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *line = mem_vprintf(format, args);
	va_end(args);
	strings_add(lines, line);
}

const char *side_name(enum side side)
{
	return side == SIDE_NEW ? "new" : "baseline";
}

void comparison_add_figure(struct comparison *comparison, struct figure figure,
			   double *const values[SIDES])
{
	struct finding finding = { .is_total = true,
				   .figure = figure,
				   .correlation = comparison_correlation(comparison, values),
				   .outlier = comparison_outlier(comparison, values) };

	for (enum side side = 0; side < SIDES; side++)
		finding.sides[side] = series_of(values[side], comparison_runs(comparison, side), 0);
	vec_push(&comparison->findings, finding);
}

const struct metric *comparison_metric(const struct comparison *comparison, enum side side,
				       const struct metric *metric)
{
	const struct profile *profile = &comparison->sides[side].profile;
	uint32_t id = map_get(&profile->metric_ids, metric->identity);

	return id ? &profile->metrics.items[id - 1] : NULL;
}

double comparison_period(const struct comparison *comparison, enum side side,
			 const struct metric *metric)
{
	const struct metric *own = comparison_metric(comparison, side, metric);

	if (!own || metric_is_complete(own))
		return 0;
	return (double)own->total.period / (double)own->total.samples;
}

bool comparison_has_stacks(const struct comparison *comparison, const struct metric *metric)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct metric *own = comparison_metric(comparison, side, metric);

		if (!own || own->runs_with_stacks < own->runs)
			return false;
	}
	return true;
}

const char *metric_title(const struct metric *metric)
{
	static const char *const titles[] = {
		[MEASURE_CALLS] = "syscall calls",
		[MEASURE_ERRORS] = "syscall errors",
		[MEASURE_BYTES] = "syscall bytes",
	};

	return titles[metric->measure] ? titles[metric->measure] : metric->source->name;
}

bool metric_is_complete(const struct metric *metric)
{
	const struct source *source = metric->source;

	if (source_is(source, KIND_CALL | KIND_WEIGHS_TIME) || source->flags & SOURCE_OFF_CPU)
		return true;
	if (metric->total.samples && !metric->summed)
		return metric->total.period == metric->total.samples;
	return !source->frequency && source->period <= 1 && !(source->flags & SOURCE_NANOSECONDS);
}

void finding_print_title(const struct finding *finding, struct buf *out)
{
	buf_puts(out, finding->metric ? metric_title(finding->metric) : finding->figure.name);
	if (finding->figure.quantile)
		buf_printf(out, " %s", finding->figure.quantile);
}

void finding_print_cost(const struct finding *finding, double cost, bool sign, struct buf *out)
{
	static const char *const times[] = { "ns", "us", "ms", "s" };
	static const char *const sizes[ARRAY_SIZE(times)] = { "B", "KiB", "MiB", "GiB" };
	const bool is_time = finding_is_time(finding);
	const double step = is_time ? 1000 : KiB;
	size_t unit = 0;

	if (!is_time && finding->figure.unit != COUNTER_IN_BYTES) {
		int decimals = fabs(cost) < 1000 && fabs(cost - rint(cost)) >= 0.05;

		buf_printf(out, sign ? "%+.*f" : "%.*f", decimals, cost);
		return;
	}
	for (; fabs(cost) >= step && unit + 1 < ARRAY_SIZE(times); unit++)
		cost /= step;
	buf_printf(out, sign ? "%+.*f %s" : "%.*f %s", unit ? 2 : 0, cost,
		   is_time ? times[unit] : sizes[unit]);
}

void comparison_print_row(const struct comparison *comparison, uint32_t call, struct row_key key,
			  struct buf *out)
{
	const struct keyset *keys = comparison->sides[SIDE_NEW].profile.keys;
	size_t start = out->size;

	if (call)
		buf_puts(out, keyset_text(keys, call));
	for (size_t i = 0; i < keys->count; i++) {
		const struct key_value *value = keyset_value(keys, key, i);

		if (value)
			buf_printf(out, "%s%s", out->size > start ? " " : "", value->label);
	}
}
