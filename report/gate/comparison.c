#include "report/gate/comparison.h"

void comparison_deinit(struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++) {
		profile_deinit(&comparison->sides[side].profile);
		vec_deinit(&comparison->sides[side].row_findings);
	}
	vec_for_each(finding, &comparison->findings)
		vec_deinit(&finding->path);
	vec_deinit(&comparison->findings);
	strings_deinit(&comparison->doubts);
	strings_deinit(&comparison->warnings);
}

void lines_add(struct strings *lines, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *line = mem_vprintf(format, args);
	va_end(args);
	strings_add(lines, line);
}

const struct metric *comparison_metric(const struct comparison *comparison, enum side side,
				       const struct metric *metric)
{
	const struct profile *profile = &comparison->sides[side].profile;
	uint32_t id = map_get(&profile->metric_ids, metric->identity);

	return id ? &profile->metrics.items[id - 1] : NULL;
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
