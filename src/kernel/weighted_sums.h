/* What coordinate descent needs of one dense column. */
#ifndef OCK_KERNEL_WEIGHTED_SUMS_H
#define OCK_KERNEL_WEIGHTED_SUMS_H

#include <stddef.h>

#include "kernel/isa.h"

typedef struct {
    double sum, squares, product; /* Σ w x, Σ w x² and Σ w x v */
} ock_column_sums;

typedef ock_column_sums ock_weighted_sums_kernel(size_t count, const double *x, const double *w,
                                                 const double *v);

OCK_ISA_DECLARE(ock_weighted_sums_kernel, ock_weighted_sums);

#endif
