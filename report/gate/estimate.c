#include "report/gate/estimate.h"

#include <math.h>

#include "report/gate/student.h"

#define INTERVAL_TAIL 0.025

/* Keeps a difference of two large variances above 0. */
#define ROUNDING 1e-12

struct series series_of(const double *costs, size_t runs, double period)
{
	struct series series = { .runs = runs, .period = period };
	double squares = 0;

	/* Welford's update, which leaves equal costs with a variance of exactly 0. */
	for (size_t i = 0; i < runs; i++) {
		double step = costs[i] - series.mean;

		series.mean += step / (double)(i + 1);
		squares += step * (costs[i] - series.mean);
	}
	series.variance = runs > 1 ? squares / (double)(runs - 1) : 0;
	return series;
}

bool series_are_steady(const struct series sides[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		if (sides[side].period > 0 || sides[side].variance > 0)
			return false;
	return true;
}

bool series_are_constant(const struct series sides[SIDES])
{
	return series_are_steady(sides) && sides[SIDE_BASELINE].mean == sides[SIDE_NEW].mean;
}

static double square(double x)
{
	return x * x;
}

/* Costs come in steps, so runs that agree may still be half a step from the truth. */
static double least_variance(const struct series *series)
{
	return square(fmax(series->period, 1) / 2);
}

/* The squared standard error of the mean of @own, with two floors under a lucky small variance. */
static double error_of_mean(const struct series *own, const struct series *other)
{
	double variance = fmax(own->variance, least_variance(own));

	/* Welch's test is too eager when the side with fewer runs happens to look the quieter. */
	if (own->runs < other->runs && other->mean > 0)
		variance =
			fmax(variance, other->variance * fmin(square(own->mean / other->mean), 1));
	return variance / (double)own->runs;
}

/* Two means, each with its squared standard error and its degrees of freedom. */
struct means {
	double mean[SIDES], error[SIDES], freedom[SIDES];
	bool paired;
	double covariance; /* of the two means; 0 unless they are paired */
};

/* The degrees of freedom of new - @ratio * baseline: without pairs, Welch and Satterthwaite's. */
static double joint_freedom(const struct means *means, double ratio)
{
	if (means->paired)
		return means->freedom[SIDE_NEW];

	double baseline = means->error[SIDE_BASELINE] * square(ratio), new = means->error[SIDE_NEW];

	return square(baseline + new) / (square(baseline) / means->freedom[SIDE_BASELINE] +
					 square(new) / means->freedom[SIDE_NEW]);
}

/*
 * Fieller's lower bound of @top / @bottom: the smaller ratio r at which top - r * bottom is @t
 * standard errors from 0. The upper bound is the inverse of this with the two exchanged.
 */
static double least_ratio(double top, double top_error, double bottom, double bottom_error,
			  double covariance, double t)
{
	double a = square(bottom) - square(t) * bottom_error;
	double b = top * bottom - square(t) * covariance;
	double c = square(top) - square(t) * top_error;

	if (c <= 0)
		return 0;
	return c / (b + sqrt(fmax(square(b) - a * c, 0)));
}

static double percent_change(double baseline, double new)
{
	return baseline == new ? 0 : 100 * (new - baseline) / baseline;
}

struct estimate estimate_exact(const struct series sides[SIDES])
{
	double delta = sides[SIDE_NEW].mean - sides[SIDE_BASELINE].mean;
	double change = percent_change(sides[SIDE_BASELINE].mean, sides[SIDE_NEW].mean);

	return (struct estimate){ delta,  delta,  delta,      change,
				  change, change, delta <= 0, delta >= 0 };
}

/*
 * What a run spends after its last sample is never seen, so a side's true cost lies up to one
 * period above its mean, however many runs there are. Each bound and test takes the worst case.
 */
static void add_intervals(struct estimate *estimate, const struct means *means,
			  const struct series sides[SIDES])
{
	double baseline = means->mean[SIDE_BASELINE], new = means->mean[SIDE_NEW];
	double baseline_most = baseline + sides[SIDE_BASELINE].period;
	double new_most = new + sides[SIDE_NEW].period;
	double baseline_error = means->error[SIDE_BASELINE], new_error = means->error[SIDE_NEW];
	double error = sqrt(baseline_error + new_error - 2 * means->covariance);
	double freedom = joint_freedom(means, 1);
	double t = student_critical(INTERVAL_TAIL, freedom);

	estimate->p_more = student_tail((new - baseline_most) / error, freedom);
	estimate->p_less = student_tail((baseline - new_most) / error, freedom);
	estimate->delta_low = new - baseline_most - t *error;
	estimate->delta_high = new_most - baseline + t * error;

	if (baseline > 0 && new > 0)
		t = student_critical(INTERVAL_TAIL, joint_freedom(means, new / baseline));
	estimate->low = 100 * least_ratio(new, new_error, baseline_most, baseline_error,
					  means->covariance, t) -
			100;
	estimate->high = 100 / least_ratio(baseline, baseline_error, new_most, new_error,
					   means->covariance, t) -
			 100;
}

/* @means says whether the runs are paired, and has their covariance. */
static struct estimate estimate_means(const struct series sides[SIDES], struct means means)
{
	struct estimate estimate = estimate_exact(sides);

	if (sides[SIDE_BASELINE].runs < 2 || sides[SIDE_NEW].runs < 2)
		return (struct estimate){
			estimate.delta, NAN, NAN, estimate.change, NAN, NAN, NAN, NAN
		};
	if (series_are_constant(sides))
		return estimate;
	for (enum side side = 0; side < SIDES; side++) {
		means.mean[side] = sides[side].mean;
		means.error[side] = error_of_mean(&sides[side], &sides[!side]);
		means.freedom[side] = (double)sides[side].runs - 1;
	}
	add_intervals(&estimate, &means, sides);
	return estimate;
}

struct estimate estimate_change(const struct series sides[SIDES])
{
	return estimate_means(sides, (struct means){ .paired = false });
}

struct estimate estimate_pairs(const struct series sides[SIDES], double correlation)
{
	const struct series *baseline = &sides[SIDE_BASELINE], *new = &sides[SIDE_NEW];
	double covariance = correlation * sqrt(baseline->variance * new->variance);
	/* The steps in which each side is measured are noise that a pair does not share. */
	double shareable = fmax(baseline->variance - least_variance(baseline), 0) +
			   fmax(new->variance - least_variance(new), 0);

	covariance = fmin(covariance, shareable / 2 * (1 - ROUNDING));
	return estimate_means(
		sides,
		(struct means){ .paired = true, .covariance = covariance / (double)new->runs });
}
