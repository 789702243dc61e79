/*
 * A comparison of two sets of runs. It is made in steps, each in a file of its own: doubts.c,
 * scope.c, background.c and pairs.c look at the runs; match.c, counters.c and spans.c gather their
 * costs; moves.c finds the cost that only changed rows; judge.c tests the rest; culprit.c and
 * waiting.c explain the regressions; advice.c says what to do next; and print.c shows it all.
 */
#pragma once

#include <math.h>

#include "format/span/spec.h"
#include "report/gate/estimate.h"
#include "report/notices.h"
#include "report/profile.h"
#include "report/waits.h"

/* The sum of user and system time. The kernel keeps that exactly, and only estimates its split. */
#define COUNTER_CPU "cpu"

#define SPAN_MEDIAN "median"
#define SPAN_P99 "p99"

enum verdict {
	VERDICT_PASS,
	VERDICT_REGRESSION,
	VERDICT_INCONCLUSIVE,
};

enum trend {
	TREND_UNCLEAR, /* no significant change */
	TREND_UP,
	TREND_DOWN,
};

/* A number that each run has once and that has no rows: a counter, or a quantile of spans. */
struct figure {
	const char *name;
	const char *quantile; /* "median" or "p99"; NULL in a counter */
	enum counter_unit unit;
	bool advisory; /* it is shown, and is no part of the verdict */
};

/* The cost that a row took over from other rows. */
struct inflow {
	VEC(struct row_key) donors; /* the largest part first; empty if there is no inflow */
	double amount;		    /* in a run */
	/* The change of the row and its donors together, which is what the row is judged by. */
	struct series sides[SIDES];
	double correlation;
	struct estimate estimate;
};

/* A metric's total, one of its rows, or a figure. */
struct finding {
	const struct metric *metric; /* the new side's; NULL in a figure */
	bool is_total;		     /* a figure is one too */
	struct row_key key;
	uint32_t call; /* as in a root */
	struct figure figure;
	struct series sides[SIDES];
	double correlation; /* between the two costs of a pair */
	uint32_t outlier;   /* of a total: the pair that alone makes most of its noise, or 0 */
	bool is_counted;    /* a sampled total whose costs come from the runs' counters */

	/* Set by comparison_find_moves(). */
	struct inflow inflow;
	bool moved_out; /* what it lost, or a part of a removed row, went to other rows */

	/* Set by comparison_judge(). */
	struct estimate estimate;
	enum trend trend;
	enum verdict verdict;
	bool blocks_pass; /* a total that is too noisy for the gate to pass */

	/* Of a regression, the call path that grew most: labels, innermost first. */
	VEC(uint32_t) path;
	/* Of a total that grew: the row that explains most of it, or the wait; or NULL. */
	const struct finding *culprit;
	char *wait;
};

/* What makes rows of different runs the same. */
struct row_identity {
	uint32_t total; /* the finding of its metric, as an index + 1 */
	uint32_t call;
	struct row_key key;
};

/* A row of either side, whether or not it is large enough for a finding. */
struct candidate {
	struct row_identity identity;
	uint64_t sums[SIDES];
	uint64_t totals[SIDES]; /* with its callees */
	double *costs[SIDES];	/* by run; NULL if both sums are 0 */
	uint32_t finding;	/* its index + 1, or 0 if it is ignored */
};

struct gate_options {
	double threshold;  /* percent; NAN only describes */
	double min_share;  /* percent */
	bool large_counts; /* are compared whatever their share */
	bool exact_counts;
	bool children;
	bool calls_by_place;	      /* a syscall has a row for each place that it was made from */
	const struct filter *filter;  /* what --event rules out is not compared */
	const struct strings *gated;  /* the items of --gate */
	const struct span_spec *span; /* NULL without --span */
};

/* What a row of a profile adds to: two findings, each as an index + 1, and a candidate; or 0. */
struct row_findings {
	uint32_t total, own, candidate;
};

struct trial {
	const struct reader_options *inputs;
	const struct trace_summary *summary;
	struct profile profile;
	struct notices notices;
	struct waits waits;
	VEC(struct row_findings) row_findings;
	VEC(int64_t)
	survivors; /* by run number: the processes that started, less those that ended */
};

struct consumer survivors_consumer(struct trial *trial);

/* Set the options and the sides, and zero the rest. */
struct comparison {
	struct gate_options options;
	struct trial sides[SIDES];

	/* By baseline run, the index of the new run of its pair. Empty unless all are in pairs. */
	VEC(size_t) partners;
	bool together; /* some runs shared their CPUs with the other build */

	VEC(struct finding) findings;	  /* the totals, the rows, and then the figures */
	VEC(struct candidate) candidates; /* from 1 */
	size_t ignored;			  /* rows below the share */
	struct strings doubts;		  /* each rules out a pass */
	bool unfair;			  /* one of them could also fake a regression */
	bool untrusted;			  /* one of them is about the runs, and not their noise */
	struct strings warnings;

	enum verdict verdict;
	size_t runs_needed; /* on each side; 0 unless more runs would settle it */
	struct strings advice;
};

void comparison_inspect_runs(struct comparison *comparison);
void comparison_check_scope(struct comparison *comparison);
void comparison_doubt_survivors(struct comparison *comparison);
void comparison_find_pairs(struct comparison *comparison);
void comparison_match(struct comparison *comparison);
struct error *comparison_add_counters(struct comparison *comparison);
/* The inputs of both sides must have been spooled. */
struct error *comparison_add_spans(struct comparison *comparison);
void comparison_doubt_shared_time(struct comparison *comparison);
void comparison_find_moves(struct comparison *comparison);
void comparison_judge(struct comparison *comparison);
void comparison_find_culprits(struct comparison *comparison);
void comparison_blame_waits(struct comparison *comparison);
void comparison_advise(struct comparison *comparison);
void comparison_print(const struct comparison *comparison, const struct style *style,
		      struct output *output);
void comparison_deinit(struct comparison *comparison);

/* Adds a line to the doubts, the warnings or the advice. */
PRINTF_LIKE(2, 3) void lines_add(struct strings *lines, const char *format, ...);

/* "baseline" or "new". */
const char *side_name(enum side side);

static inline size_t comparison_runs(const struct comparison *comparison, enum side side)
{
	return comparison->sides[side].summary->runs.count;
}

static inline bool comparison_is_paired(const struct comparison *comparison)
{
	return comparison->partners.count;
}

static inline bool comparison_is_gated(const struct comparison *comparison)
{
	return !isnan(comparison->options.threshold);
}

/* Of the @costs of each run, over the pairs; 0 if the runs are not paired. */
double comparison_correlation(const struct comparison *comparison, double *const costs[SIDES]);

/* The number of the pair whose difference in @costs is far from all the others; or 0. */
uint32_t comparison_outlier(const struct comparison *comparison, double *const costs[SIDES]);

/* With the test that suits the runs. A count that is the same in every run may be exact. */
struct estimate comparison_estimate(const struct comparison *comparison,
				    const struct series sides[SIDES], double correlation,
				    bool is_count);

/* Adds the finding of @figure, from its value in each run. */
void comparison_add_figure(struct comparison *comparison, struct figure figure,
			   double *const values[SIDES]);

/* The finding of the counter called @name, or NULL. */
struct finding *comparison_counter(const struct comparison *comparison, const char *name);

/*
 * Replaces the @costs of each run in @metric with the exact counter of the same thing, if every run
 * has one that covers what was sampled. Returns whether it did.
 */
bool comparison_count_exactly(const struct comparison *comparison, const struct metric *metric,
			      double *const costs[SIDES]);

/* The metric of @side that is the same as @metric, or NULL. */
const struct metric *comparison_metric(const struct comparison *comparison, enum side side,
				       const struct metric *metric);

/* What one sample of @metric stands for on @side; 0 if each event was recorded. */
double comparison_period(const struct comparison *comparison, enum side side,
			 const struct metric *metric);

/* Whether every run of both sides has call stacks for @metric. */
bool comparison_has_stacks(const struct comparison *comparison, const struct metric *metric);

/* "cpu-clock", "syscall errors". */
const char *metric_title(const struct metric *metric);

/* Whether each event was recorded, as opposed to one in many. */
bool metric_is_complete(const struct metric *metric);

static inline bool metric_is_time(const struct metric *metric)
{
	if (metric->summed)
		return metric->unit == UNIT_NANOSECONDS;
	return metric->measure == MEASURE_PERIOD && metric->source->flags & SOURCE_NANOSECONDS;
}

static inline bool metric_is_count(const struct metric *metric)
{
	return metric_is_complete(metric) && !metric_is_time(metric);
}

/* Whether it is the time that threads spent off their CPUs. */
static inline bool metric_is_waiting(const struct metric *metric)
{
	return metric->measure == MEASURE_PERIOD &&
	       (metric->source->kind == SOURCE_SCHED || metric->source->flags & SOURCE_OFF_CPU);
}

static inline bool finding_is_time(const struct finding *finding)
{
	return finding->metric ? metric_is_time(finding->metric) :
				 finding->figure.unit == COUNTER_IN_NANOSECONDS;
}

/* Whether it is a regression that is a part of the verdict. */
static inline bool finding_fails(const struct finding *finding)
{
	return finding->verdict == VERDICT_REGRESSION && !finding->figure.advisory;
}

/* The change that its verdict rests on: without the cost that it only took over. */
static inline const struct estimate *finding_net(const struct finding *finding)
{
	return finding->inflow.donors.count ? &finding->inflow.estimate : &finding->estimate;
}

/* "cpu-clock", "wall", "read..write p99". */
void finding_print_title(const struct finding *finding, struct buf *out);

/* A cost of @finding with its unit: "1.25 ms", "+12.0 MiB", "300". */
void finding_print_cost(const struct finding *finding, double cost, bool sign, struct buf *out);

/* The syscall, if @call is not 0, and the labels of @key, with spaces between them. */
void comparison_print_row(const struct comparison *comparison, uint32_t call, struct row_key key,
			  struct buf *out);

/* Whether @row is charged for its callees. A syscall's row is the same for every frame. */
static inline bool comparison_counts_children(const struct comparison *comparison,
					      const struct row *row)
{
	return comparison->options.children &&
	       (!row->root->call || comparison->options.calls_by_place);
}
