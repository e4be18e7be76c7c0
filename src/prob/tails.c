#include "prob/tails.h"

#include <math.h>

/* Rmath prints a warning when given an impossible parameter, so none is passed to it. */
#define MATHLIB_STANDALONE
#include <Rmath.h>

enum { UPPER_TAIL = 0, LOWER_TAIL = 1, PLAIN = 0, LOGGED = 1 };

double ock_normal_log_p(double z)
{
    /* Far from underflow, erfc is as exact and twice as fast. */
    return fabs(z) < 8 ? log(erfc(fabs(z) * M_SQRT1_2))
                       : M_LN2 + pnorm(fabs(z), 0, 1, UPPER_TAIL, LOGGED);
}

double ock_normal_deviate(double log_p)
{
    return log_p >= 0 ? 0 : qnorm(log_p - M_LN2, 0, 1, UPPER_TAIL, LOGGED);
}

double ock_t_log_p(double t, double df)
{
    return df > 0 ? M_LN2 + pt(fabs(t), df, UPPER_TAIL, LOGGED) : NAN;
}

double ock_chi_squared_log_p(double x, double df)
{
    return df > 0 ? pchisq(x, df, UPPER_TAIL, LOGGED) : NAN;
}

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), summed from its end. Far
 * in the tail a few terms are enough. */
static double beta_fraction(double x, double a, double b)
{
    enum { PAIRS_OF_TERMS = 40 };
    double rest = 1;
    for (int m = PAIRS_OF_TERMS; m >= 0; m--) {
        rest = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / rest;
        if (m > 0)
            rest = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / rest;
    }
    return rest;
}

double ock_f_log_p(double x, double numerator_df, double denominator_df)
{
    /* Some way below this log p, Rmath's series can underflow, and says so on standard output. */
    const double far_tail = -300;
    if (!(numerator_df > 0 && denominator_df > 0))
        return NAN;
    const double a = denominator_df / 2, b = numerator_df / 2, odds = x * b / a;
    const double leading = -a * log1p(odds) - b * log1p(1 / odds) - log(a) - lbeta(a, b);
    if (x > 1 && leading < far_tail)
        return leading - log(beta_fraction(1 / (1 + odds), a, b));
    return pf(x, numerator_df, denominator_df, UPPER_TAIL, LOGGED);
}

double ock_normal_quantile(double upper)
{
    return ock_t_quantile(upper, INFINITY);
}

double ock_t_quantile(double upper, double df)
{
    return df > 0 && upper >= 0 && upper <= 1 ? qt(upper, df, UPPER_TAIL, PLAIN) : NAN;
}

double ock_beta_quantile(double upper, double a, double b)
{
    return a > 0 && b > 0 && upper >= 0 && upper <= 1 ? qbeta(upper, a, b, UPPER_TAIL, PLAIN) : NAN;
}

double ock_count_quantile(double lower, double mean, double theta)
{
    if (!(lower > 0 && lower < 1 && mean >= 0 && isfinite(mean) && theta > 0))
        return NAN;
    return isinf(theta) ? qpois(lower, mean, LOWER_TAIL, PLAIN)
                        : qnbinom_mu(lower, theta, mean, LOWER_TAIL, PLAIN);
}
