/* The exponential of many numbers at once. */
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

/* out = exp(values), with each value first held within ±limit ≤ 700. `out` may be `values`. */
typedef void ock_exponential_kernel(size_t count, const double *values, double limit, double *out);

OCK_ISA_DECLARE(ock_exponential_kernel, ock_exponentials);

#endif
