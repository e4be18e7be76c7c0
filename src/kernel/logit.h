/* The logistic likelihood, row by row, with vector exp and log. */
#ifndef OCK_KERNEL_LOGIT_H
#define OCK_KERNEL_LOGIT_H

#include <stddef.h>

#include "kernel/isa.h"

/* Returns the deviance of 0/1 responses at these linear predictors. With μ the probability and w
 * the weight, it sets residuals = w (y - μ) and curvatures = w μ (1 - μ), both to full relative
 * accuracy in the tails. `weights`, `residuals` and `curvatures` may each be NULL, and either
 * output may be `linear`. */
typedef double ock_logit_kernel(size_t count, const double *linear, const double *response,
                                const double *weights, double *residuals, double *curvatures);

OCK_ISA_DECLARE(ock_logit_kernel, ock_logit);

/* Turns each linear predictor into 1 - 2μ. */
typedef void ock_logit_skew_kernel(size_t count, double *linear);

OCK_ISA_DECLARE(ock_logit_skew_kernel, ock_logit_skews);

#endif
