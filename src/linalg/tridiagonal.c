#include "linalg/tridiagonal.h"

#include <float.h>
#include <math.h>

#include "kernel/ridge.h"

/* The trace of the inverse is the derivative of log det(T + λI), the sum of the pivots' logs. Each
 * pivot waits for a division by the last, so a row is factored for all the shifts at once. */
static void factor_row(ock_tridiagonal matrix, size_t i, const double *shifts, double *derivatives,
                       ock_shifted *factors)
{
    const size_t count = factors->count;
    const double below = i > 0 ? matrix.below[i - 1] : 0, diagonal = matrix.diagonal[i];
    double *multipliers = factors->multipliers + i * count, *freedom = factors->freedom;
    double *reciprocals = factors->reciprocals + i * count;
    const double *previous = i > 0 ? reciprocals - count : reciprocals;
#pragma omp simd
    for (size_t s = 0; s < count; s++) {
        const double multiplier = below * previous[s], least = shifts[s] / 2;
        const double pivot = diagonal + shifts[s] - multiplier * below;
        multipliers[s] = multiplier;
        reciprocals[s] = 1 / (pivot > least ? pivot : least);
        derivatives[s] = 1 + multiplier * multiplier * derivatives[s];
        freedom[s] += 1 - shifts[s] * derivatives[s] * reciprocals[s];
    }
}

ock_status ock_shifted_factor(ock_tridiagonal matrix, ock_numbers shifts, ock_arena *arena,
                              ock_shifted *factors, ock_error *error)
{
    *factors = (ock_shifted){.order = matrix.order,
                             .count = shifts.count,
                             .multipliers = OCK_NEW(arena, double, matrix.order *shifts.count),
                             .reciprocals = OCK_NEW(arena, double, matrix.order *shifts.count),
                             .freedom = OCK_NEW(arena, double, shifts.count)};
    double *raised = OCK_NEW(arena, double, shifts.count);
    double *derivatives = OCK_NEW(arena, double, shifts.count);
    OCK_CHECK_MEMORY(arena, error);
    double rounding = 0;
    for (size_t i = 0; i < matrix.order; i++)
        rounding = fmax(rounding, 64 * DBL_EPSILON * matrix.diagonal[i]);
    for (size_t s = 0; s < shifts.count; s++)
        raised[s] = fmax(shifts.items[s], rounding);
    for (size_t i = 0; i < matrix.order; i++)
        factor_row(matrix, i, raised, derivatives, factors);
    for (size_t s = 0; s < shifts.count; s++)
        factors->freedom[s] = fmax(factors->freedom[s], 0);
    return OCK_OK;
}

void ock_shifted_solve(const ock_shifted *factors, const double *right, double *solutions)
{
    const size_t order = factors->order, count = factors->count;
    for (size_t s = 0; s < count; s++) {
        double *x = solutions + s * order, carried = 0;
        for (size_t i = 0; i < order; i++) {
            carried = right[i] - factors->multipliers[i * count + s] * carried;
            /* Under a large shift the solution decays fast, and subnormal numbers are slow. */
            carried = fabs(carried) < 1e-200 ? 0 : carried;
            x[i] = carried * factors->reciprocals[i * count + s];
        }
        for (size_t i = order; i-- > 1;)
            x[i - 1] -= factors->multipliers[i * count + s] * x[i];
    }
}

void ock_shifted_forms(const ock_shifted *factors, const double *vector, double *scratch,
                       double *forms)
{
    OCK_ISA_PICK(ock_ridge)->shifted_forms(factors->order, factors->count, factors->multipliers,
                                           factors->reciprocals, vector, scratch, forms);
}
