/* Fast path "fit.sparse": a likelihood's working columns by rows, without their zeros. Its
 * information then takes time in the square of each row's non-zeros, not of the columns. A relaxed
 * logistic path on word indicators is 4 times quicker. */
#ifndef OCK_MODEL_SPARSE_ROWS_H
#define OCK_MODEL_SPARSE_ROWS_H

#include "model/likelihood.h"

/* A working column is its entries less its offset and its shift. The constant has entries too. */
typedef struct ock_sparse_rows {
    size_t *starts;    /* by position, and one more */
    uint32_t *columns; /* ascending within a row */
    double *values;
    double *offsets; /* by working column */
} ock_sparse_rows;

/* NULL where it would not pay. The arena records a failure. O(n width). */
const ock_sparse_rows *ock_sparse_rows_of(const ock_likelihood *likelihood, ock_arena *arena);

/* These take `count` rows from `start`, as the arrays by row do. */
void ock_sparse_rows_multiply(const ock_likelihood *likelihood, size_t start, size_t count,
                              const double *coefficients, double *linear);
/* Adds to the score and information of the entries alone. */
void ock_sparse_rows_add(const ock_likelihood *likelihood, size_t start, size_t count,
                         const double *residuals, const double *curvatures, ock_derivatives *sums);

/* Turns those into the working columns'. */
void ock_sparse_rows_centre(const ock_likelihood *likelihood, ock_derivatives *sums);

/* Whether that keeps its digits, given the information from before the shifts were last set. */
bool ock_sparse_rows_are_accurate(const ock_likelihood *likelihood, const double *information);

#endif
