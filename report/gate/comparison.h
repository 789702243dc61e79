/*
 * A comparison of two sets of runs. It is made in steps, each in a file of its own: doubts.c looks
 * at the runs, match.c pairs up their costs, judge.c tests them, culprit.c explains the
 * regressions, and print.c shows it all.
 */
#pragma once

#include "report/gate/estimate.h"
#include "report/profile.h"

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

/* A metric's total, or one of its rows. */
struct finding {
	const struct metric *metric; /* the new side's */
	bool is_total;
	struct row_key key;
	uint32_t call; /* as in a root */
	struct series sides[SIDES];

	/* Set by comparison_judge(). */
	struct estimate estimate;
	enum trend trend;
	enum verdict verdict;

	/* Of a regression, the call path that grew most: labels, innermost first. */
	VEC(uint32_t) path;
};

struct gate_options {
	double threshold;  /* percent; NAN only describes */
	double min_share;  /* percent */
	bool large_counts; /* are compared whatever their share */
	bool exact_counts;
	bool children;
	bool calls_by_place;	     /* a syscall has a row for each place that it was made from */
	const struct filter *filter; /* what --event rules out is not compared */
};

/* The findings that a row of a profile adds to, each as an index + 1, or 0. */
struct row_findings {
	uint32_t total, own;
};

struct trial {
	const struct trace_summary *summary;
	struct profile profile;
	VEC(struct row_findings) row_findings;
};

/* Set the options and the sides, and zero the rest. */
struct comparison {
	struct gate_options options;
	struct trial sides[SIDES];

	VEC(struct finding) findings; /* the totals, and then the rows */
	size_t ignored;		      /* rows below the share */
	struct strings doubts;	      /* each rules out a pass */
	bool unfair;		      /* one of them could also fake a regression */
	struct strings warnings;

	enum verdict verdict;
	size_t runs_needed; /* on each side; 0 unless more runs would settle it */
};

void comparison_inspect_runs(struct comparison *comparison);
void comparison_match(struct comparison *comparison);
void comparison_judge(struct comparison *comparison);
void comparison_find_culprits(struct comparison *comparison);
void comparison_print(const struct comparison *comparison, const struct style *style,
		      struct output *output);
void comparison_deinit(struct comparison *comparison);

/* Adds a line to the doubts or the warnings. */
PRINTF_LIKE(2, 3) void lines_add(struct strings *lines, const char *format, ...);

/* The metric of @side that is the same as @metric, or NULL. */
const struct metric *comparison_metric(const struct comparison *comparison, enum side side,
				       const struct metric *metric);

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

/* Whether @row is charged for its callees. A syscall's row is the same for every frame. */
static inline bool comparison_counts_children(const struct comparison *comparison,
					      const struct row *row)
{
	return comparison->options.children &&
	       (!row->root->call || comparison->options.calls_by_place);
}
