/*
 * Student's t distribution, for any positive number of degrees of freedom.
 *
 * Debian's libraries for it, GSL and R's Rmath, are under the GPL and would decide kt's licence,
 * and Boost.Math needs C++. The tests check these two functions against closed forms and tables.
 */
#pragma once

/* P(T > @t). Far out in the tail it keeps its relative precision. */
double student_tail(double t, double freedom);

/* The t whose tail is @tail, which must be above 0 and at most 0.5. */
double student_critical(double tail, double freedom);
