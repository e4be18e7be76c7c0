#include "select/ridge/linear.h"

#include <cblas.h>
#include <string.h>

#include "select/ridge/system.h"

ock_status ock_ridge_right_side(const ock_ridge_problem *problem, ock_arena *arena, double **right,
                                ock_error *error)
{
    if (!problem->dual)
        return ock_ridge_correlate(problem, arena, right, error);
    *right = ock_arena_copy(arena, problem->response, problem->sample.count, sizeof(double));
    return *right ? OCK_OK : OCK_NO_MEMORY(error);
}

/* A reduced matrix that was saved has the tridiagonal one in its own place. */
static ock_status reduce_spread(const ock_ridge_problem *problem, ock_matrix *matrix,
                                ock_tridiagonal form, ock_error *error)
{
    ock_stages stages = ock_ridge_stages(problem);
    bool found = false;
    OCK_TRY(ock_stage_restore(&stages, OCK_RIDGE_REDUCED, matrix, &found, error));
    if (!found) {
        OCK_TRY(matrix->solver->tridiagonalise(matrix, form.diagonal, form.below, error));
        return ock_stage_save(&stages, OCK_RIDGE_REDUCED, matrix, error);
    }
    for (size_t j = 0; j < matrix->rows; j++) {
        const double *diagonal = ock_matrix_at(matrix, j, j);
        const double *below = j + 1 < matrix->rows ? ock_matrix_at(matrix, j + 1, j) : NULL;
        form.diagonal[j] = diagonal ? *diagonal : 0;
        form.below[j] = below ? *below : 0;
    }
    OCK_TRY(matrix->solver->sum(matrix, matrix->rows, form.diagonal, error));
    return matrix->solver->sum(matrix, matrix->rows, form.below, error);
}

ock_status ock_ridge_reduce(const ock_ridge_problem *problem, ock_matrix matrix, ock_arena *arena,
                            ock_reduction *reduction, ock_error *error)
{
    const size_t order = matrix.rows;
    const ock_tridiagonal form = {order, OCK_NEW(arena, double, order),
                                  OCK_NEW(arena, double, order)};
    OCK_CHECK_MEMORY(arena, error);
    *reduction = (ock_reduction){.matrix = matrix, .tridiagonal = form};
    OCK_TRY(ock_ridge_right_side(problem, arena, &reduction->right, error));
    OCK_TRY(ock_is_spread(matrix.solver)
                ? reduce_spread(problem, &matrix, form, error)
                : matrix.solver->tridiagonalise(&matrix, form.diagonal, form.below, error));
    return matrix.solver->rotate(&matrix, true, (ock_right_sides){1, reduction->right, 0}, error);
}

/* The γ of each of `count` solutions of the system, in columns of problem->length. */
static ock_status find_penalised(const ock_ridge_problem *problem, size_t count, double *solutions,
                                 double *coefficients, ock_error *error)
{
    const size_t width = problem->penalised;
    if (problem->dual) {
        ock_ridge_project(problem, count, solutions);
        return ock_ridge_dots(problem, count, solutions, coefficients, error);
    }
    for (size_t s = 0; s < count; s++)
        memcpy(coefficients + s * problem->length, solutions + s * width, width * sizeof(double));
    return OCK_OK;
}

/* Sets the θ and the level that go with each γ. */
static void find_unpenalised(const ock_ridge_problem *problem, ock_ridge_fits *fits)
{
    const size_t width = problem->penalised, kept = problem->unpenalised;
    for (size_t s = 0; s < fits->lambdas.count; s++) {
        double *unpenalised = fits->coefficients + s * problem->length + width;
        memcpy(unpenalised, problem->overlaps + width * kept, kept * sizeof(double));
        unpenalised[kept] = 0;
    }
    ock_ridge_complete(problem, fits->lambdas.count, fits->coefficients);
}

ock_status ock_ridge_set_coefficients(const ock_ridge_problem *problem, double *solutions,
                                      ock_ridge_fits *fits, ock_error *error)
{
    OCK_TRY(find_penalised(problem, fits->lambdas.count, solutions, fits->coefficients, error));
    find_unpenalised(problem, fits);
    return OCK_OK;
}

ock_status ock_ridge_solve(const ock_ridge_problem *problem, const ock_reduction *reduction,
                           ock_ridge_fits *fits, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_matrix *matrix = &reduction->matrix;
    const size_t count = fits->lambdas.count;
    double *solutions = OCK_NEW(&arena, double, matrix->rows *count);
    ock_shifted factors;
    OCK_TRY(ock_shifted_factor(reduction->tridiagonal, fits->lambdas, &arena, &factors, error));
    ock_shifted_solve(&factors, reduction->right, solutions);
    OCK_TRY(matrix->solver->rotate(matrix, false, (ock_right_sides){count, solutions, 0}, error));
    OCK_TRY(ock_ridge_set_coefficients(problem, solutions, fits, error));
    for (size_t s = 0; s < count; s++)
        fits->each[s].df = (double)problem->unpenalised + factors.freedom[s];
    return OCK_OK;
}
