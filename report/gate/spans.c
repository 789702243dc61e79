/* --span in a comparison: the median and the 99th percentile of each run's spans. */
#include <inttypes.h>

#include "format/span/search.h"
#include "report/gate/comparison.h"
#include "report/latency.h"

/* More spans without an end than this share of all could hide a whole p99. */
#define UNMATCHED_TOLERATED 0.01

/* The spans of one name on one side. */
struct span_runs {
	VEC(struct latencies) runs;
	uint64_t whole, broken;
};

struct span_tally {
	const struct span_spec *spec;
	struct intern *names;	     /* shared by the sides */
	VEC(struct span_runs) spans; /* by name */
};

static void tally_clear(void *context)
{
	struct span_tally *tally = context;

	vec_for_each(spans, &tally->spans) {
		vec_for_each(latencies, &spans->runs)
			latencies_deinit(latencies);
		vec_deinit(&spans->runs);
	}
	vec_deinit(&tally->spans);
}

static void tally_add(void *context, const struct span *span)
{
	struct span_tally *tally = context;
	const struct event *event = &span->event;
	const char *name = span_spec_is_pair(tally->spec) ? tally->spec->text : event->schema->name;
	struct span_runs *spans = vec_slot(&tally->spans, intern_string(tally->names, name));

	if (span->outcome != SPAN_WHOLE) {
		spans->broken++;
		return;
	}
	spans->whole++;
	latencies_add(vec_slot(&spans->runs, event->run->number - 1), event->duration);
}

static struct error *tally_read(struct span_tally *tally, const struct reader_options *spooled)
{
	static const struct search_ops ops = { .add = tally_add, .restart = tally_clear };
	struct reader_options inputs = *spooled;
	struct trace_reader *reader;

	inputs.filter.deferred = true;
	TRY(trace_reader_open(&inputs, &reader));

	struct span_search *search = span_search_create(tally->spec, &inputs);
	struct error *error = span_search_run(search, reader, &ops, tally);

	span_search_destroy(search);
	trace_reader_close(reader);
	return error;
}

/* A quantile can be compared only if every run has one. */
static bool check_runs(struct comparison *comparison, const char *name,
		       struct span_runs *const spans[SIDES])
{
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t run = 0; run < comparison_runs(comparison, side); run++) {
			if (vec_slot(&spans[side]->runs, run)->count)
				continue;
			lines_add(&comparison->doubts, "%s run %zu has no whole span of '%s'",
				  side_name(side), run + 1, name);
			return false;
		}
	}
	return true;
}

/* The spans that never end are the slowest. One in a run is usual: the read that meets the end. */
static void check_ends(struct comparison *comparison, const char *name,
		       struct span_runs *const spans[SIDES])
{
	double shares[SIDES];

	for (enum side side = 0; side < SIDES; side++)
		shares[side] = (double)spans[side]->broken /
			       (double)(spans[side]->broken + spans[side]->whole);
	if (shares[SIDE_NEW] > shares[SIDE_BASELINE] + UNMATCHED_TOLERATED &&
	    spans[SIDE_NEW]->broken > comparison_runs(comparison, SIDE_NEW))
		lines_add(
			&comparison->doubts,
			"%.1f%% of the new spans of '%s' lack an end or a start, and %.1f%% of the baseline's; the slowest may be among them",
			100 * shares[SIDE_NEW], name, 100 * shares[SIDE_BASELINE]);
}

static void add_quantile(struct comparison *comparison, const char *name,
			 struct span_runs *const spans[SIDES], const char *quantile,
			 unsigned percent)
{
	const struct strings *gated = comparison->options.gated;
	bool chosen = strings_contain(gated, SPAN_MEDIAN) || strings_contain(gated, SPAN_P99);
	struct figure figure = { name, quantile, COUNTER_IN_NANOSECONDS,
				 .advisory = chosen && !strings_contain(gated, quantile) };
	double *values[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		values[side] = mem_zalloc(comparison_runs(comparison, side) + 1, sizeof(double));
		for (size_t run = 0; run < comparison_runs(comparison, side); run++)
			values[side][run] =
				(double)latencies_quantile(&spans[side]->runs.items[run], percent);
	}
	comparison_add_figure(comparison, figure, values);
	for (enum side side = 0; side < SIDES; side++)
		free(values[side]);
}

static void add_findings(struct comparison *comparison, const struct intern *names,
			 struct span_tally tallies[SIDES])
{
	struct keyset *keys = comparison->sides[SIDE_NEW].profile.keys;

	if (!intern_count(names))
		lines_add(&comparison->doubts, "there is no span of '%s'",
			  comparison->options.span->text);
	for (uint32_t id = 1; id <= intern_count(names); id++) {
		const char *name = keyset_text(keys, keyset_add_text(keys, intern_text(names, id)));
		struct span_runs *spans[SIDES] = { vec_slot(&tallies[SIDE_BASELINE].spans, id),
						   vec_slot(&tallies[SIDE_NEW].spans, id) };

		if (!check_runs(comparison, name, spans))
			continue;
		check_ends(comparison, name, spans);
		add_quantile(comparison, name, spans, SPAN_MEDIAN, 50);
		add_quantile(comparison, name, spans, SPAN_P99, 99);
	}
}

struct error *comparison_add_spans(struct comparison *comparison)
{
	AUTO(intern_deinit) struct intern names = { 0 };
	struct span_tally tallies[SIDES];
	struct error *error = NULL;

	for (enum side side = 0; side < SIDES; side++) {
		tallies[side] =
			(struct span_tally){ .spec = comparison->options.span, .names = &names };
		if (!error)
			error = tally_read(&tallies[side], comparison->sides[side].inputs);
	}
	if (!error)
		add_findings(comparison, &names, tallies);
	for (enum side side = 0; side < SIDES; side++)
		tally_clear(&tallies[side]);
	return error;
}
