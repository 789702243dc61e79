#include "report/gate/gate.h"

#include "format/base/io.h"
#include "report/gate/comparison.h"

#define DEFAULT_MIN_SHARE 1

static struct error *read_side(struct trial *trial, struct trace_reader *reader,
			       struct options *options, struct keyset *wait_keys)
{
	trial->profile.keys = &options->keys;
	trial->profile.options =
		(struct profile_options){ .traits = filter_counted_traits(&options->reader.filter),
					  .stacks = true,
					  .by_run = true,
					  .by_call = true,
					  .sum = options->sum };

	trial->waits = (struct waits){ .keys = wait_keys, .filter = &options->reader.filter };

	struct consumer consumers[] = { profile_consumer(&trial->profile),
					notices_consumer(&trial->notices),
					waits_consumer(&trial->waits), survivors_consumer(trial) };

	TRY(consumers_scan(reader, options->threads, consumers, ARRAY_SIZE(consumers)));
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

	if (!comparison_is_gated(comparison))
		return baseline ?: new;
	return statuses[comparison->verdict];
}

static struct error *compare(struct trace_reader *readers[SIDES],
			     const struct reader_options *baseline, struct options *options,
			     struct output *output, enum exit_status *status)
{
	AUTO(keyset_deinit) struct keyset no_keys = { 0 };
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
		.gated = &options->gated,
		.span = options->span.text ? &options->span : NULL,
	};
	comparison.sides[SIDE_BASELINE].inputs = baseline;
	comparison.sides[SIDE_NEW].inputs = &options->reader;
	options->keys.detail = DETAIL_BUILDS;
	if (!options->keys.count)
		TRY(keyset_parse(&options->keys, "sym", &options->reader.filter));
	for (enum side side = 0; side < SIDES; side++)
		TRY(read_side(&comparison.sides[side], readers[side], options, &no_keys));

	comparison_find_pairs(&comparison);
	comparison_inspect_runs(&comparison);
	comparison_check_scope(&comparison);
	comparison_doubt_survivors(&comparison);
	comparison_match(&comparison);
	TRY(comparison_add_counters(&comparison));
	if (comparison.options.span)
		TRY(comparison_add_spans(&comparison));
	comparison_doubt_shared_time(&comparison);
	comparison_find_moves(&comparison);
	comparison_judge(&comparison);
	comparison_find_culprits(&comparison);
	comparison_blame_waits(&comparison);
	comparison_advise(&comparison);
	comparison_print(&comparison, &options->style, output);
	output_flush(output);
	*status = conclude(&comparison);
	return NULL;
}

static struct error *open_sides(struct trace_reader *readers[SIDES],
				struct reader_options *baseline, struct options *options)
{
	/* Spans take a pass of their own, which a pipe could not give. */
	if (options->span.text) {
		TRY(reader_options_spool(baseline));
		TRY(reader_options_spool(&options->reader));
	}
	TRY(trace_reader_open(baseline, &readers[SIDE_BASELINE]));
	return trace_reader_open(&options->reader, &readers[SIDE_NEW]);
}

struct error *gate_run(struct options *options, struct output *output, enum exit_status *status)
{
	struct reader_options baseline = options->reader;
	struct trace_reader *readers[SIDES] = { 0 };

	baseline.paths = options->baselines;

	struct error *error = open_sides(readers, &baseline, options);

	if (!error)
		error = compare(readers, &baseline, options, output, status);
	for (enum side side = 0; side < SIDES; side++)
		if (readers[side])
			trace_reader_close(readers[side]);
	vec_for_each(spool, &baseline.spools)
		fd_close(spool);
	vec_deinit(&baseline.spools);
	return error;
}
