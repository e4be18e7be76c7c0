/* A product of short vectors, for which a call to BLAS would cost more than the sum. */
#ifndef OCK_KERNEL_DOT_H
#define OCK_KERNEL_DOT_H

#include <stddef.h>

static inline double ock_dot(size_t count, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

#endif
