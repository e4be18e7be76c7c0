#include "kernel/logit.h"

#include <stdint.h>

#include "base/util.h"
#include "kernel/vector_math.h"

/* A product of this many numbers between 1 and 2 cannot overflow. */
enum { CHUNK = 512 };

/* exp(x) for -700 ≤ x ≤ 0, within three units in the last place. A call to libmvec would take twice
 * as long. With x = k log 2 + r, it is 2ᵏ times Taylor's series in r (Cody and Waite 1980). */
OCK_INLINE double falling_exp(double x)
{
    const double rounder = 0x1.8p52, log2_high = 0x1.62e42fee00000p-1,
                 log2_low = 0x1.a39ef35793c76p-33;
    union {
        double value;
        uint64_t bits;
    } k = {x * M_LOG2E + rounder}, result;
    const double whole = k.value - rounder, r = x - whole * log2_high - whole * log2_low, s = r * r;
    const double even =
        1. / 2 + s * (1. / 24 + s * (1. / 720 +
                                     s * (1. / 40320 + s * (1. / 3628800 + s * (1. / 479001600)))));
    const double odd =
        1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880 + s * (1. / 39916800))));
    result.value = 1 + (r + s * (even + r * odd));
    result.bits += k.bits << 52;
    return result.value;
}

/* Σ w log(1 + odds). Without weights one log serves the whole chunk. */
static double sum_logs(size_t count, const double *odds, const double *weights)
{
    if (!weights) {
        double product = 1;
#pragma omp simd reduction(* : product) simdlen(8)
        for (size_t i = 0; i < count; i++)
            product *= 1 + odds[i];
        return log(product);
    }
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * log(1 + odds[i]);
    return sum;
}

/* Inlined, so that the loops are vectorised once with weights and once without. */
OCK_INLINE double chunk_deviance(size_t count, const double *linear, const double *response,
                                 const double *weights, double *residuals, double *curvatures)
{
    double odds[CHUNK]; /* of the less likely outcome */
    for (size_t i = 0; i < count; i++)
        odds[i] = falling_exp(fabs(linear[i]) > 700 ? -700 : -fabs(linear[i]));
    double wrong_side = 0;
#pragma omp simd reduction(+ : wrong_side)
    for (size_t i = 0; i < count; i++) {
        const double w = weights ? weights[i] : 1, sign = 2 * response[i] - 1;
        const double margin = sign * linear[i];
        const double likelier = 1 / (1 + odds[i]), rarer = odds[i] * likelier;
        wrong_side -= w * (margin > 0 ? 0 : margin);
        residuals[i] = w * sign * (margin > 0 ? rarer : likelier);
        curvatures[i] = w * rarer * likelier;
    }
    return 2 * (wrong_side + sum_logs(count, odds, weights));
}

double OCK_ISA_NAME(ock_logit)(size_t count, const double *linear, const double *response,
                               const double *weights, double *residuals, double *curvatures)
{
    double deviance = 0, unwanted[CHUNK];
    for (size_t start = 0; start < count; start += CHUNK) {
        const size_t size = ock_min(CHUNK, count - start);
        const double *eta = linear + start, *y = response + start;
        double *first = residuals ? residuals + start : unwanted;
        double *second = curvatures ? curvatures + start : unwanted;
        deviance += weights ? chunk_deviance(size, eta, y, weights + start, first, second)
                            : chunk_deviance(size, eta, y, NULL, first, second);
    }
    return deviance;
}
