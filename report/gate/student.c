#include "report/gate/student.h"

#include <math.h>

#define MAX_TERMS 2000
#define TOLERANCE 1e-14
#define MAX_STEPS 200

static double away_from_zero(double x)
{
	return fabs(x) < 1e-300 ? 1e-300 : x;
}

/*
 * The regularized incomplete beta function, where @y is 1 - @x, from the continued fraction of
 * DLMF 8.17.22 by Lentz's method. It converges quickly for x < (a + 1) / (a + b + 2).
 */
static double beta_fraction(double a, double b, double x, double y)
{
	double fraction = 1, upper = 1, lower = 0;

	for (int term = 1; term <= MAX_TERMS; term++) {
		int m = term / 2;
		double factor = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		double numerator = factor * x / ((a + term - 1) * (a + term));

		upper = away_from_zero(1 + numerator / upper);
		lower = 1 / away_from_zero(1 + numerator * lower);
		fraction *= upper * lower;
		if (fabs(upper * lower - 1) < TOLERANCE)
			break;
	}
	return exp(a * log(x) + b * log(y) + lgamma(a + b) - lgamma(a) - lgamma(b)) /
	       (a * fraction);
}

double student_tail(double t, double freedom)
{
	double a = freedom / 2, b = 0.5;
	double x = 1 / (1 + t * t / freedom), y = 1 / (1 + freedom / (t * t));
	double both = x < (a + 1) / (a + b + 2) ? beta_fraction(a, b, x, y) :
						  1 - beta_fraction(b, a, y, x);

	return t > 0 ? both / 2 : 1 - both / 2;
}

static double student_density(double t, double freedom)
{
	return exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2) -
		   (freedom + 1) / 2 * log1p(t * t / freedom)) /
	       sqrt(freedom * M_PI);
}

/* Newton's method. The tail is convex above 0, so no step overshoots. */
double student_critical(double tail, double freedom)
{
	double t = 0;

	for (int i = 0; i < MAX_STEPS; i++) {
		double step = (student_tail(t, freedom) - tail) / student_density(t, freedom);

		t += step;
		if (step <= t * 1e-9)
			break;
	}
	return t;
}
