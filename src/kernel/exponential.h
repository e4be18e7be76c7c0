/* The exponential and the logarithm of many numbers at once. */
#ifndef OCK_KERNEL_EXPONENTIAL_H
#define OCK_KERNEL_EXPONENTIAL_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

/* exp(x) for |x| ≤ 700, within three units in the last place. A call to libmvec would take twice
 * as long. With x = k log 2 + r, it is 2ᵏ times Taylor's series in r (Cody and Waite 1980). */
OCK_INLINE double ock_exp(double x)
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

/* The same in single precision, for |x| ≤ 80. */
OCK_INLINE float ock_expf(float x)
{
    const float rounder = 0x1.8p23F, log2_high = 0x1.62e4p-1F, log2_low = 0x1.7f7d1cp-20F;
    union {
        float value;
        uint32_t bits;
    } k = {x * (float)M_LOG2E + rounder}, result;
    const float whole = k.value - rounder, r = x - whole * log2_high - whole * log2_low, s = r * r;
    const float even = 1.F / 2 + s * (1.F / 24 + s * (1.F / 720)), odd = 1.F / 6 + s * (1.F / 120);
    result.value = 1 + (r + s * (even + r * odd));
    result.bits += k.bits << 23;
    return result.value;
}

/* out = exp(values), with each value first held within ±limit ≤ 700. `out` may be `values`. */
typedef void ock_exponential_kernel(size_t count, const double *values, double limit, double *out);

OCK_ISA_DECLARE(ock_exponential_kernel, ock_exponentials);

typedef struct {
    double least, most;
} ock_extremes;

/* Says whether one shift will keep all the values' exponentials in range. It passes over NaN. */
typedef ock_extremes ock_extremes_kernel(size_t count, const double *values);

OCK_ISA_DECLARE(ock_extremes_kernel, ock_extremes_of);

/* Σ weights log(values), of positive values. */
typedef double ock_log_sum_kernel(size_t count, const double *weights, const double *values);

OCK_ISA_DECLARE(ock_log_sum_kernel, ock_sum_of_logs);

/* out = log(1 + values), to full precision however small they are. `out` may be `values`. */
typedef void ock_log1p_kernel(size_t count, const double *values, double *out);

OCK_ISA_DECLARE(ock_log1p_kernel, ock_logs_of_one_plus);

#endif
