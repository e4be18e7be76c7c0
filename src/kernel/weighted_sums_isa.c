#include "kernel/weighted_sums.h"

ock_column_sums OCK_ISA_NAME(ock_weighted_sums)(size_t count, const double *x, const double *w,
                                                const double *v)
{
    double sum = 0, squares = 0, product = 0;
#pragma omp simd reduction(+ : sum, squares, product)
    for (size_t i = 0; i < count; i++) {
        const double weighted = w[i] * x[i];
        sum += weighted;
        squares += weighted * x[i];
        product += weighted * v[i];
    }
    return (ock_column_sums){sum, squares, product};
}
