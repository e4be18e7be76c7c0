/* Both integrals use the trapezoid rule, whose error falls exponentially for a smooth integrand on
 * the whole line (Trefethen and Weideman 2014). */
#include "study/sweep/binary.h"

#include <math.h>
#include <stddef.h>

enum { NODES = 64, NOISE_NODES = 400 };
static const double step = 0.2; /* standard deviations */

static double density(double z)
{
    return exp(-z * z / 2) / sqrt(2 * M_PI);
}

/* Never so large that a product of two overflows. */
static double odds_against(double log_odds)
{
    return exp(fmin(300, fmax(-300, -log_odds)));
}

/* The nodes follow whichever is narrower: the normal density or p(1 - p). */
double ock_binary_noise(double mean, double variance)
{
    const double spread = sqrt(variance), width = step / 2 / fmax(1, spread);
    const double middle = spread > 1 ? -mean / spread : 0;
    double sum = 0;
    for (int i = -NOISE_NODES; i < NOISE_NODES; i++) {
        const double z = middle + (i + 0.5) * width, p = 1 / (1 + odds_against(mean + spread * z));
        sum += width * density(z) * p * (1 - p);
    }
    const double odds = odds_against(mean);
    return spread > 0 ? sum : odds / (1 + odds) / (1 + odds);
}

/* E p is the chance that the log-odds exceed a logistic variable, and the narrower of the two is
 * integrated over. */
static double mean_probability(double mean, double spread)
{
    double sum = 0;
    for (int i = -NOISE_NODES; i < NOISE_NODES; i++) {
        const double t = (i + 0.5) * step / 2;
        const double p = 1 / (1 + odds_against(spread > 1 ? t : mean + spread * t));
        sum += spread > 1 ? p * (1 - p) * erfc((t - mean) / spread / M_SQRT2) / 2 : density(t) * p;
    }
    return sum * step / 2;
}

double ock_binary_level(double share, double variance)
{
    const double spread = sqrt(variance);
    double level = 0;
    for (int halving = 1; share != 0.5 && halving <= 50; halving++) {
        const double reach = ldexp(40 * (1 + spread), -halving);
        level += mean_probability(level, spread) < share ? reach : -reach;
    }
    return level;
}

/* The outer variable is the fitted log-odds. A separated fit is a step in it, so the nodes are
 * shifted to put that step midway between two of them. */
double ock_binary_risk(ock_log_odds odds)
{
    const double spread = sqrt(fmax(0, odds.variance));
    const double shared = spread > 0 ? odds.covariance / spread : 0;
    const double own = sqrt(fmax(0, odds.true_variance - shared * shared));
    const double shift = spread > 0 ? remainder(-odds.mean / spread, step) : 0;
    double nodes[NODES], weights[NODES], inner[NODES], risk = 0;
    for (size_t j = 0; j < NODES; j++) {
        nodes[j] = ((double)j - (NODES - 1) / 2.0) * step;
        weights[j] = step * density(nodes[j]);
        inner[j] = odds_against(own * nodes[j]);
    }
    for (size_t i = 0; i < NODES; i++) {
        const double z = nodes[i] + shift, outer = odds_against(odds.true_mean + shared * z);
        const double fitted = 1 / (1 + odds_against(odds.mean + spread * z));
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < NODES; j++) {
            const double gap = fitted - 1 / (1 + outer * inner[j]);
            sum += weights[j] * gap * gap;
        }
        risk += step * density(z) * sum;
    }
    return risk;
}
