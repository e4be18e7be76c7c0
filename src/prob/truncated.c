#include "prob/truncated.h"

#include <math.h>
#include <stdbool.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

enum { LOGGED = 1 };

static double log_tail(ock_law law, double x, bool below)
{
    const double standard = law.scale * (x - law.mean);
    return law.width ? pchisq(standard * standard, (double)law.width, below, LOGGED)
                     : pnorm(standard, 0, 1, below, LOGGED);
}

double ock_log_sum(double a, double b)
{
    const double larger = fmax(a, b);
    return isinf(larger) ? larger : larger + log1p(exp(-fabs(a - b)));
}

/* Each is a difference of the tails on its own side of the centre, which do not round to 1. */
double ock_log_mass(ock_law law, const ock_interval *intervals, size_t count)
{
    const double centre = law.mean + sqrt((double)law.width) / law.scale;
    double total = -INFINITY;
    for (const ock_interval *one = intervals; one != intervals + count; one++) {
        const bool below = one->to < centre;
        const double outer = log_tail(law, below ? one->to : one->from, below);
        const double inner = log_tail(law, below ? one->from : one->to, below);
        if (inner < outer)
            total = ock_log_sum(total, outer + log(-expm1(inner - outer)));
    }
    return total;
}

double ock_chi_quantile(double log_p, double df)
{
    return df == 1 ? qnorm(log_p - M_LN2, 0, 1, false, LOGGED)
                   : sqrt(qchisq(log_p, df, false, LOGGED));
}
