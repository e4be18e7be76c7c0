#include "kernel/logit.h"

#include "base/util.h"
#include "kernel/exponential.h"
#include "kernel/vector_math.h"

/* A product of this many numbers between 1 and 2 cannot overflow. */
enum { CHUNK = 512 };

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
        odds[i] = ock_exp(fabs(linear[i]) > 700 ? -700 : -fabs(linear[i]));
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

void OCK_ISA_NAME(ock_logit_skews)(size_t count, double *linear)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double odds = ock_exp(fabs(linear[i]) > 700 ? -700 : -fabs(linear[i]));
        linear[i] = copysign((1 - odds) / (1 + odds), -linear[i]);
    }
}
