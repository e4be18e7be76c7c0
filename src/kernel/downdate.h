/* Small symmetric matrices that change for every column screened, where a call to LAPACK would cost
 * more than the work. They are row-major with only the upper triangle in use, and their `width` is
 * a multiple of 4. */
#ifndef OCK_KERNEL_DOWNDATE_H
#define OCK_KERNEL_DOWNDATE_H

#include <stdbool.h>
#include <stddef.h>

#include "kernel/packed.h"

enum { OCK_RESPONSE_LANES = 8 };

/* Some rows leave the regressions of a column x and of many residuals on a basis. On all the rows,
 * each residual has a length of 1 and is orthogonal to the basis. */
typedef struct {
    size_t width, order;
    const double *basis;       /* row-major, `width` apart; the first column is the constant's */
    ock_row_vectors residuals; /* their width is a multiple of OCK_RESPONSE_LANES */
    const size_t *rows;
    size_t row_count;
    const double *factor; /* of the basis on the rows that stay, on which x has... */
    const double *along;  /* ...these coordinates after it is centred by... */
    double mean;          /* ...this */
} ock_removal;

typedef struct {
    /* matrix -= Σ v v' over the `count` listed rows v of the row-major `vectors`. */
    void (*remove_rows)(size_t width, const double *vectors, const size_t *rows, size_t count,
                        double *matrix);
    /* Replaces the first `order` rows by those of the Cholesky factor U, with its diagonal
     * inverted, and the rest by their Schur complement. False if a pivot is below `least`. */
    bool (*factor)(size_t width, size_t order, double least, double *matrix);
    /* Applies U'⁻¹ to the first `order` values, and takes their share out of the next one. */
    void (*forward)(size_t width, size_t order, const double *factor, double *values);
    /* Applies U⁻¹ to `order` values. */
    void (*backward)(size_t width, size_t order, const double *factor, double *values);
    /* For OCK_RESPONSE_LANES residuals from `first`: what turns the product with x into that with
     * its residual, and their own RSS. `scratch` has room for `width` times that many. */
    void (*remove_from_responses)(const ock_removal *removal, size_t first, double *scratch,
                                  double *corrections, double *rss);
} ock_downdate_kernels;

OCK_ISA_DECLARE(const ock_downdate_kernels, ock_downdate);

#endif
