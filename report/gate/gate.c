#include "report/gate/gate.h"

#include <math.h>

#include "report/gate/comparison.h"

#define DEFAULT_MIN_SHARE 1

static struct error *read_side(struct trial *trial, struct trace_reader *reader,
			       struct options *options)
{
	trial->profile.keys = &options->keys;
	trial->profile.options =
		(struct profile_options){ .traits = filter_counted_traits(&options->reader.filter),
					  .stacks = true,
					  .by_run = true,
					  .by_call = true,
					  .sum = options->sum };

	struct consumer consumer = profile_consumer(&trial->profile);

	TRY(consumers_scan(reader, options->threads, &consumer, 1));
	trial->summary = trace_reader_summary(reader);
	profile_finish(&trial->profile, trial->summary);
	return NULL;
}

static enum exit_status conclude(const struct comparison *comparison)
{
	static const enum exit_status statuses[] = {
		[VERDICT_PASS] = EXIT_DONE,
		[VERDICT_REGRESSION] = EXIT_REGRESSION,
		[VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE,
	};
	enum exit_status baseline = reading_conclude(comparison->sides[SIDE_BASELINE].summary);
	enum exit_status new = reading_conclude(comparison->sides[SIDE_NEW].summary);

	if (isnan(comparison->options.threshold))
		return baseline ?: new;
	return statuses[comparison->verdict];
}

static struct error *compare(struct trace_reader *readers[SIDES], struct options *options,
			     struct output *output, enum exit_status *status)
{
	AUTO(comparison_deinit) struct comparison comparison = { 0 };

	comparison.options = (struct gate_options){
		.threshold = options->fail_above,
		.min_share = options->has_percent_limit ? options->overhead.percent_limit :
							  DEFAULT_MIN_SHARE,
		.large_counts = !options->has_percent_limit,
		.exact_counts = options->exact_counts,
		.children = options->overhead.children == CHOICE_YES,
		.calls_by_place = options->keys.count,
		.filter = &options->reader.filter,
	};
	options->keys.detail = DETAIL_BUILDS;
	if (!options->keys.count)
		TRY(keyset_parse(&options->keys, "sym", &options->reader.filter));
	for (enum side side = 0; side < SIDES; side++)
		TRY(read_side(&comparison.sides[side], readers[side], options));

	comparison_inspect_runs(&comparison);
	comparison_match(&comparison);
	comparison_judge(&comparison);
	comparison_find_culprits(&comparison);
	comparison_print(&comparison, &options->style, output);
	output_flush(output);
	*status = conclude(&comparison);
	return NULL;
}

struct error *gate_run(struct options *options, struct output *output, enum exit_status *status)
{
	struct reader_options baseline = options->reader;
	struct trace_reader *readers[SIDES] = { 0 };

	baseline.paths = options->baselines;

	struct error *error = trace_reader_open(&baseline, &readers[SIDE_BASELINE]) ?:
				      trace_reader_open(&options->reader, &readers[SIDE_NEW]);

	error = error ?: compare(readers, options, output, status);
	for (enum side side = 0; side < SIDES; side++)
		if (readers[side])
			trace_reader_close(readers[side]);
	return error;
}
