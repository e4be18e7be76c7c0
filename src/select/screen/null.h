/* The null model of a screen, which holds the kept columns alone, in the forms that tests need.
 *
 * Z is a basis of the constant and the kept columns, orthogonal under the working weights W: the
 * rows' own or, in a logistic model, those times μ (1 - μ). r is the working residual. */
#ifndef OCK_SELECT_SCREEN_NULL_H
#define OCK_SELECT_SCREEN_NULL_H

#include "kernel/digits.h"
#include "select/screen.h"

typedef struct {
    ock_sample sample;  /* the rows to test on, with their own weights */
    ock_sample working; /* the same with the working weights */
    double weight;      /* their total */
    ock_dataset kept;   /* the kept columns and the response, with a row for each position */
    ock_path fit;       /* logistic only: the one model of `kept` */
    double *linear;     /* its linear predictor, unless it is separated */
    bool is_sound;      /* false if it is perfect or separated; then nothing below is set */

    size_t order;     /* the columns of Z */
    size_t width;     /* order + 1, rounded up to a multiple of 4 */
    double *cross;    /* [Z r]' W [Z r], as kernel/downdate.h takes it */
    double *factor;   /* of `cross` */
    double *weighted; /* W [Z r] without the constant: column-major, by position */
    double *rooted;   /* √W [Z r]: row-major, by dataset row, with a row's copies pooled */
    size_t *copies;   /* by dataset row */

    ock_packed_rows packed_rows;    /* genotypes only, as is the next */
    ock_row_vectors packed_vectors; /* `weighted`, by dataset row */
    ock_digits digits;              /* the same, if it is one vector and they can be used */
    ock_packed_rows classes[2];     /* by response, where counts suffice for a logistic fit */
    float *chunks;                  /* logistic only: for kernel/shift.h, with W of mean 1 */
    ock_arena arena;
} ock_null;

/* The null model points into itself, so it must not be moved. O(n k²). */
ock_status ock_null_build(const ock_sample *sample, ock_null *null, ock_error *error);
void ock_null_free(ock_null *null);

/* Tests a column by a whole fit to its complete rows, whatever their condition. O(n k²). */
ock_status ock_test_by_fit(const ock_null *null, size_t column, ock_test *test, ock_error *error);
/* Tests a genotype where `classes` is set. O(n). */
ock_status ock_test_by_counts(const ock_null *null, size_t column, ock_test *test,
                              ock_error *error);

#endif
