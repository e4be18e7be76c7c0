/* A linear or logistic null model in the forms that the fast paths need.
 *
 * Z is a basis of the constant and the kept columns, orthogonal under the working weights W: the
 * rows' own or, in a logistic model, those times μ (1 - μ). R has a working residual for each
 * response, and r is the first. Linear residuals are scaled to a sum of squares of 1. */
#ifndef OCK_SELECT_SCREEN_BASIS_H
#define OCK_SELECT_SCREEN_BASIS_H

#include "columns/packed.h"
#include "kernel/downdate.h"
#include "kernel/sieve.h"
#include "select/screen/null.h"

typedef struct ock_basis {
    ock_sample working; /* the null model's sample with the working weights */
    double weight;      /* their total */
    size_t order;       /* the columns of Z */
    size_t width;       /* order + 1, rounded up to a multiple of 4 */
    double *columns;    /* [Z R]: column-major, by position */
    double *weighted;   /* the same times W, without the constant */
    /* How many of `weighted` every tested column is multiplied by: all or, where responses are
     * taken one at a time, those up to r. */
    size_t product_count;
    double *cross;    /* [Z r]' W [Z r], as kernel/downdate.h takes it */
    double *factor;   /* of `cross` */
    bool is_diagonal; /* the factor's block for Z is, to rounding */
    double *rooted;   /* √W [Z r]: row-major, by dataset row, with a row's copies pooled */
    size_t *copies;   /* by dataset row */

    /* Linear only. */
    ock_row_vectors residuals; /* √W R, as `rooted` */
    double *lengths;           /* of the residuals before scaling; 0 in a perfect fit */
    double *root_weights;      /* by position; NULL if there are no weights */
    int16_t *quantised;        /* NULL, or √W R for kernel/sieve.h */

    /* Packed or sparse columns only. */
    ock_row_vectors by_row;        /* the first `product_count` of `weighted`, by dataset row */
    ock_packed_columns packed;     /* with the working weights */
    ock_packed_columns plain;      /* without weights */
    ock_packed_columns classes[2]; /* by response, where counts suffice for a logistic fit */

    float *chunks; /* logistic only: for kernel/shift.h, with W of mean 1 */
} ock_basis;

/* Sets null->basis, unless the kept columns are too ill-conditioned. O(n k (k + responses)). */
ock_status ock_basis_build(ock_null *null, ock_error *error);

#endif
