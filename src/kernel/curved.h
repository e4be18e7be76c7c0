/* Passes over columns whose rows are weighted by the curvature of a likelihood. */
#ifndef OCK_KERNEL_CURVED_H
#define OCK_KERNEL_CURVED_H

#include <stdbool.h>
#include <stddef.h>

#include "kernel/isa.h"

typedef struct {
    /* out = curvatures * values */
    void (*multiply)(size_t count, const double *curvatures, const double *values, double *out);
    /* Σ curvatures * a * b */
    double (*product)(size_t count, const double *curvatures, const double *a, const double *b);
    /* Whether every slope * values lies between `lowest` and `highest`. */
    bool (*within)(size_t count, double slope, const double *values, const double *lowest,
                   const double *highest);
    /* Raises `moved` to the largest |after - before| of a row that has any curvature left, and
     * `overshoot` to that of a row whose residual is not small and points back. `weights` may be
     * NULL. */
    void (*measure_moves)(size_t count, const double *before, const double *after,
                          const double *residuals, const double *curvatures, const double *weights,
                          double *moved, double *overshoot);
} ock_curved_kernels;

OCK_ISA_DECLARE(const ock_curved_kernels, ock_curved);

#endif
