/* The fast path for terms of one column and linear or logistic responses. */
#ifndef OCK_SELECT_SCREEN_PROJECTION_H
#define OCK_SELECT_SCREEN_PROJECTION_H

#include "select/screen/basis.h"
#include "select/screen/reporter.h"

/* A sum of squares that shrinks below this share has lost too many digits to cancellation. */
#define OCK_LEAST_SHARE 1e-4

/* A column x set against the null model on the rows where it is present. */
typedef struct {
    ock_test blank; /* for the first response, with its column, rows and alleles */
    ock_moments moments;
    const size_t *missing; /* the dataset rows that it lacks */
    size_t missing_count;

    /* The products of x - origin with the first `product_count` of the basis's `weighted`. */
    const double *sums;
    double origin;
    const double *centred;    /* dense columns only: x - mean by position, and 0 if it is missing */
    const double *rough_sums; /* with quantised residuals: its products with them all */

    const double *factor; /* U, of [Z r]' W [Z r] on those rows */
    const double *along;  /* U'⁻¹ Z' W (x - mean) */
    double squares;       /* u' W u, for the residual u of x on Z */
    double score;         /* u' W r */
} ock_projection;

/* Reports the tests of these columns against each response of the reporter's null model, which
 * must have a basis. */
ock_status ock_test_by_projection(const ock_reporter *reporter, const size_t *columns, size_t count,
                                  ock_error *error);

#endif
