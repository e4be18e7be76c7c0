/* Passes over one column of data, in which NaN marks a missing value. */
#ifndef OCK_KERNEL_COLUMNS_H
#define OCK_KERNEL_COLUMNS_H

#include <stdbool.h>
#include <stddef.h>

#include "kernel/isa.h"

typedef struct {
    double mean;    /* of the values present; exact for a constant column, 0 for an empty one */
    double squares; /* about the mean */
    double weight;  /* of the values present */
} ock_moments;

/* Whether values differ by no more than rounding leaves of a constant, such as a sum of shares.
 * Their `squares` are then given as 0. */
static inline bool ock_is_constant(ock_moments moments)
{
    const double grain = 1e-14 * moments.mean;
    return moments.squares / moments.weight <= grain * grain;
}

typedef struct {
    /* `weights` may be NULL. Accurate whatever the size of the mean. */
    ock_moments (*moments)(size_t count, const double *values, const double *weights);
    /* out = (values - centre) * scale * factors, and 0 where a value is missing. `factors` may be
     * NULL, and `out` may be `values`. */
    void (*standardise)(size_t count, const double *values, double centre, double scale,
                        const double *factors, double *out);
    /* sums += slope * (values - centre), where a value is present. */
    void (*accumulate)(size_t count, const double *values, double centre, double slope,
                       double *sums);
    /* Σ (values - centre) * vector, where a value is present. */
    double (*product)(size_t count, const double *values, double centre, const double *vector);
    /* Lists the indices of the values that are at most `limit`, and returns how many there are. */
    size_t (*list_up_to)(size_t count, const double *values, double limit, size_t *list);
} ock_column_kernels;

OCK_ISA_DECLARE(const ock_column_kernels, ock_columns);

#endif
