/* How much one cost has changed between two sets of runs. docs/gate.md explains the method. */
#pragma once

#include "format/base/util.h"

enum side {
	SIDE_BASELINE,
	SIDE_NEW,
	SIDES,
};

/* A cost in each run of one side. */
struct series {
	size_t runs;
	double mean, variance; /* between runs */
	/* What one sample stands for, if the cost was sampled; 0 if it was counted in full. */
	double period;
};

struct series series_of(const double *costs, size_t runs, double period);

/* What cannot be known is NAN. Growth from nothing is an infinite percentage. */
struct estimate {
	double delta, delta_low, delta_high; /* new - baseline, with its 95% interval */
	double change, low, high;	     /* the same as a percentage of the baseline */
	double p_more, p_less;		     /* one-sided, against no change */
};

/* Treats the runs as samples. With fewer than two on a side there is no interval and no test. */
struct estimate estimate_change(const struct series sides[SIDES]);

/* The same for runs in pairs. The noise that a pair shares, told by @correlation, cancels. */
struct estimate estimate_pairs(const struct series sides[SIDES], double correlation);

/* Treats the means as exact. */
struct estimate estimate_exact(const struct series sides[SIDES]);

/* Whether it was counted, and came to one number in every run of a side. */
bool series_are_steady(const struct series sides[SIDES]);

/* Whether it was counted, and came to the same number in every run of both sides. */
bool series_are_constant(const struct series sides[SIDES]);
