#include "prob/gamma.h"

#include <math.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

double ock_log_gamma(double x)
{
    int sign = 0; /* lgamma itself writes a global */
    return lgamma_r(x, &sign);
}

double ock_digamma(double x)
{
    return digamma(x);
}

double ock_log_choose(double n, double k)
{
    return ock_log_gamma(n + 1) - ock_log_gamma(k + 1) - ock_log_gamma(n - k + 1);
}
