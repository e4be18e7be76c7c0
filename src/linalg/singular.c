#include "linalg/singular.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "linalg/orthogonal.h"

enum { MOST_STEPS = 100 };

typedef struct {
    int order;
    const double *values;
} dense_triangle;

static ock_status apply_dense(const void *context, bool inverse, double *vector, ock_error *error)
{
    (void)error;
    const int order = ((const dense_triangle *)context)->order;
    const double *triangle = ((const dense_triangle *)context)->values;
    if (inverse) {
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, triangle, order,
                    vector, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, triangle, order,
                    vector, 1);
    } else {
        cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, triangle, order,
                    vector, 1);
        cblas_dtrmv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, triangle, order,
                    vector, 1);
    }
    return OCK_OK;
}

/* Near a breakdown the next vector is mostly rounding, and so quite another on an unlike rank. */
static ock_status keep_in_step(ock_square square, double *values, size_t count, ock_error *error)
{
    const ock_solver *solver = square.solver;
    return solver ? solver->share(solver, values, count * sizeof *values, error) : OCK_OK;
}

/* Lanczos (1950), with full reorthogonalisation. */
static ock_status greatest_eigenvalue(ock_square square, bool inverse, double *basis,
                                      double *greatest, ock_error *error)
{
    const size_t order = square.order;
    double diagonal[MOST_STEPS], beside[MOST_STEPS], work[MOST_STEPS];
    ock_random random = ock_random_stream(0, "Lanczos start", 0);
    ock_random_normals(&random, order, basis);
    size_t steps = ock_append_unit(order, 0, basis, 0, work);
    for (;; steps++) {
        double *last = basis + (steps - 1) * order, *next = last + order;
        OCK_TRY(keep_in_step(square, last, order, error));
        memcpy(next, last, order * sizeof(double));
        OCK_TRY(square.apply(square.context, inverse, next, error));
        diagonal[steps - 1] = cblas_ddot((int)order, last, 1, next, 1);
        beside[steps - 1] = ock_project_out(order, steps, basis, next, work);
        OCK_TRY(keep_in_step(square, &diagonal[steps - 1], 1, error));
        OCK_TRY(keep_in_step(square, &beside[steps - 1], 1, error));
        if (steps == ock_min(order, MOST_STEPS) || !(beside[steps - 1] > 1e-14 * diagonal[0]))
            break;
        cblas_dscal((int)order, 1 / beside[steps - 1], next, 1);
    }
    LAPACKE_dsterf_work((int)steps, diagonal, beside);
    *greatest = diagonal[steps - 1];
    return OCK_OK;
}

ock_status ock_condition_of(ock_square square, double *condition, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = square.order;
    double *basis = OCK_NEW(&arena, double, (ock_min(order, MOST_STEPS) + 1) * order);
    double greatest = NAN, of_inverse = NAN;
    OCK_CHECK_MEMORY(&arena, error);
    if (order > 0) {
        OCK_TRY(greatest_eigenvalue(square, false, basis, &greatest, error));
        OCK_TRY(greatest_eigenvalue(square, true, basis, &of_inverse, error));
    }
    *condition = sqrt(greatest * of_inverse);
    return OCK_OK;
}

ock_status ock_condition_number(size_t order, const double *triangle, double *condition,
                                ock_error *error)
{
    const dense_triangle dense = {(int)order, triangle};
    return ock_condition_of((ock_square){order, apply_dense, &dense, NULL}, condition, error);
}
