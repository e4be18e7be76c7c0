/* The degrees of freedom of a fit with more coefficients than linear predictors. With W the loss's
 * Hessian in the N predictors, tr H (H + P)⁻¹ = N - tr (I + X P⁻¹ X' W)⁻¹. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "solve/proximal/state.h"
#include "work/stop.h"

/* A direction without a penalty gets this share of its curvature, and counts for all but that. */
static const double least_ridge = 1e-9;

/* In place. A block's Hessian has one eigenvalue along its part of rank one, and another across. */
static void solve_by_penalty(const ock_newton_system *system, double *packed)
{
    const ock_block_set *support = &system->support;
    for (size_t b = 0, at = 0; b < support->count; at += ock_block_at(support, b++)->size) {
        const int size = (int)ock_block_at(support, b)->size;
        const double *rank_one = system->penalty.rank_one + at;
        const double least = least_ridge * system->diagonal[at];
        const double across =
            system->penalty.diagonal[at] > 0 ? system->penalty.diagonal[at] : least;
        const double squares = cblas_ddot(size, rank_one, 1, rank_one, 1);
        const double product = cblas_ddot(size, rank_one, 1, packed + at, 1);
        cblas_dscal(size, 1 / across, packed + at, 1);
        if (squares > 0)
            cblas_daxpy(size, product / squares * (1 / fmax(across - squares, least) - 1 / across),
                        rank_one, 1, packed + at, 1);
    }
}

static void form_column(ock_proximal *self, size_t index, double *column)
{
    const ock_block_set *support = &self->system.support;
    memset(self->moved, 0, self->predictors * sizeof(double));
    self->moved[index] = 1;
    ock_hessian_apply(self->family, &self->targets, self->curvatures, self->moved, self->pushed);
    ock_block_set_dots(support, 1, self->pushed, self->packed, self->by_column);
    solve_by_penalty(&self->system, self->packed);
    ock_block_set_combine(support, 1, self->packed, self->moved, self->by_column);
    memcpy(column, self->moved, self->predictors * sizeof(double));
}

ock_status ock_add_hat_trace(ock_proximal *self, double *sum, ock_error *error)
{
    enum { WORK_COLUMNS = 64 };
    OCK_SCOPED(ock_arena, scratch);
    const size_t order = self->predictors;
    double *matrix = OCK_NEW(&scratch, double, order *order);
    double *work = OCK_NEW(&scratch, double, order *WORK_COLUMNS);
    lapack_int *pivots = OCK_NEW(&scratch, lapack_int, order);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < order; j++) {
        OCK_TRY(ock_check_stop(error));
        form_column(self, j, matrix + j * order);
    }
    LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, (int)order, (int)order, matrix, (int)order, pivots);
    LAPACKE_dgetri_work(LAPACK_COL_MAJOR, (int)order, matrix, (int)order, pivots, work,
                        (int)order * WORK_COLUMNS);
    for (size_t j = 0; j < order; j++)
        *sum += 1 - matrix[j * order + j];
    return OCK_OK;
}
