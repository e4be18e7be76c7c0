#include "kernel/curved.h"

#include <math.h>
#include <stdint.h>

static void multiply(size_t count, const double *curvatures, const double *values, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = curvatures[i] * values[i];
}

static double product(size_t count, const double *curvatures, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += curvatures[i] * a[i] * b[i];
    return sum;
}

static bool within(size_t count, double slope, const double *values, const double *lowest,
                   const double *highest)
{
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside += (slope * values[i] < lowest[i]) | (slope * values[i] > highest[i]);
    return outside == 0;
}

/* Inlined, so that the loop is vectorised once with weights and once without. */
OCK_INLINE void raise_to_moves(size_t count, const double *before, const double *after,
                               const double *residuals, const double *curvatures,
                               const double *weights, double *moved, double *overshoot)
{
    const double no_curvature = 1e-100, small_residual = 1e-3; /* per unit weight */
    double longest = *moved, worst = *overshoot;
#pragma omp simd reduction(max : longest, worst)
    for (size_t i = 0; i < count; i++) {
        const double weight = weights ? weights[i] : 1;
        const double move = after[i] - before[i], length = fabs(move);
        const double back = move > 0 ? -residuals[i] : residuals[i];
        const double curved = curvatures[i] > no_curvature * weight ? length : 0;
        const double thrown = back > small_residual * weight ? length : 0;
        longest = curved > longest ? curved : longest;
        worst = thrown > worst ? thrown : worst;
    }
    *moved = longest;
    *overshoot = worst;
}

static void measure_moves(size_t count, const double *before, const double *after,
                          const double *residuals, const double *curvatures, const double *weights,
                          double *moved, double *overshoot)
{
    if (weights)
        raise_to_moves(count, before, after, residuals, curvatures, weights, moved, overshoot);
    else
        raise_to_moves(count, before, after, residuals, curvatures, NULL, moved, overshoot);
}

const ock_curved_kernels OCK_ISA_NAME(ock_curved) = {multiply, product, within, measure_moves};
