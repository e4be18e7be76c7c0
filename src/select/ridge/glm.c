/* Wide data are first reduced to at most n columns: if PZZ'P = LL', a ridge fit on L has the same
 * linear predictors and penalty as one on PZ (Hastie and Tibshirani 2004). */
#include "select/ridge/glm.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/util.h"
#include "model/glm.h"

typedef struct {
    ock_matrix factor; /* L, with its rows in the order of the pivots */
    lapack_int *pivots;
    ock_dataset data;
    ock_ridge_problem problem; /* its columns are L and Q, without the weights */
} reduced;

static ock_status reduce(const ock_ridge_system *system, ock_arena *arena, reduced *small,
                         ock_error *error)
{
    const ock_ridge_problem *problem = &system->problem;
    const size_t rows = problem->sample.count, kept = problem->unpenalised;
    ock_executor alone = ock_executor_nested();
    OCK_TRY(ock_ridge_working_matrix(system, &alone, arena, &small->factor, error));
    small->pivots = OCK_NEW(arena, lapack_int, rows);
    double *matrix = OCK_NEW(arena, double, rows *(rows + kept + 1));
    double *work = OCK_NEW(arena, double, 2 * rows);
    OCK_CHECK_MEMORY(arena, error);
    lapack_int found = 0;
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (int)rows, small->factor.values, (int)rows,
                        small->pivots, &found, -1, work);
    const size_t rank = (size_t)found, size = rank + kept;
    small->problem = (ock_ridge_problem){.sample = {.data = &small->data, .count = rows},
                                         .weight = problem->weight,
                                         .penalised = rank,
                                         .unpenalised = kept,
                                         .size = size,
                                         .length = size + 1,
                                         .columns = OCK_NEW(arena, size_t, size + 1),
                                         .centres = OCK_NEW(arena, double, size + 1),
                                         .scales = OCK_NEW(arena, double, size + 1)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < rank; j++)
        for (size_t i = j; i < rows; i++)
            matrix[j * rows + (size_t)small->pivots[i] - 1] = small->factor.values[j * rows + i];
    memcpy(matrix + rank * rows, problem->basis, kept * rows * sizeof *matrix);
    for (size_t j = 0; j <= size; j++) {
        for (size_t i = 0; problem->roots && i < rows; i++)
            matrix[j * rows + i] /= problem->roots[i];
        small->problem.columns[j] = j;
        small->problem.scales[j] = 1;
    }
    return ock_dataset_of_matrix(rows, size, matrix, work, problem->sample.data->family, arena,
                                 &small->data, error);
}

/* With c the coefficients of L, γ = Z'Pα for an α that has L'α = c. The residuals over λ are one,
 * but for the gradient that is left. Starting from them also gets right the directions that are too
 * faint to be in L. */
static ock_status find_duals(const ock_ridge_problem *problem, const reduced *small,
                             ock_ridge_loss *loss, const ock_ridge_fits *fits, double *duals,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = problem->sample.count, count = fits->lambdas.count;
    const size_t rank = small->problem.penalised, length = small->problem.length;
    double *misses = OCK_NEW(&arena, double, length *count);
    ock_ridge_sums *sums = OCK_NEW(&arena, ock_ridge_sums, loss->batch);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t s = 0; s < count; s++) {
        const double *point = fits->coefficients + s * length;
        const double penalty = problem->weight * fits->lambdas.items[s];
        const double *residuals = loss->by_row + s % loss->batch * loss->view.length;
        if (s % loss->batch == 0)
            ock_ridge_evaluate(loss, ock_min(loss->batch, count - s), point, sums,
                               misses + s * length);
        for (size_t j = 0; j < rank; j++)
            misses[s * length + j] = misses[s * length + j] / penalty - point[j];
        for (size_t i = 0; i < rows; i++)
            duals[s * rows + i] = residuals[i] / penalty *
                                  sqrt(problem->weight / ock_sample_weight(&problem->sample, i));
    }
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)rank,
                (int)count, 1, small->factor.values, (int)rows, misses, (int)length);
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < rank; i++)
            duals[s * rows + (size_t)small->pivots[i] - 1] -= misses[s * length + i];
    ock_ridge_project(problem, count, duals);
    return OCK_OK;
}

static ock_status solve_wide(const ock_ridge_system *system, ock_targets targets,
                             ock_ridge_need need, ock_ridge_fits *fits, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &system->problem;
    const size_t count = fits->lambdas.count;
    reduced small;
    ock_ridge_loss loss;
    OCK_TRY(reduce(system, &arena, &small, error));
    ock_ridge_fits inner = *fits;
    inner.coefficients = OCK_NEW(&arena, double, small.problem.length *count);
    double *duals = OCK_NEW(&arena, double, targets.rows *count);
    OCK_TRY(ock_ridge_loss_open(&small.problem, &small.problem.sample, targets,
                                OCK_RIDGE_CACHE_BYTES, &arena, &loss, error));
    OCK_TRY(
        ock_ridge_through_knots(&loss, need == OCK_NEEDS_DF ? need : OCK_NEEDS_KKT, &inner, error));
    OCK_TRY(find_duals(problem, &small, &loss, &inner, duals, error));
    OCK_TRY(ock_ridge_dots(problem, count, duals, fits->coefficients, error));
    for (size_t s = 0; s < count; s++)
        memcpy(fits->coefficients + s * problem->length + problem->penalised,
               inner.coefficients + s * small.problem.length + small.problem.penalised,
               (problem->unpenalised + 1) * sizeof(double));
    ock_ridge_complete(problem, count, fits->coefficients);
    return OCK_OK;
}

/* No penalty helps where the unpenalised columns alone separate the rows. */
static ock_status flag_separation(const ock_ridge_problem *problem, ock_ridge_fits *fits,
                                  ock_error *error)
{
    OCK_SCOPED(ock_path, null);
    if (problem->unpenalised == 0)
        return OCK_OK;
    OCK_TRY(ock_glm_fit(&problem->sample, problem->columns + problem->penalised,
                        problem->unpenalised, (ock_glm_options){0}, 0, &null, error));
    for (size_t s = 0; s < fits->lambdas.count; s++)
        fits->each[s].flags |= null.models[0].flags & OCK_SEPARATED;
    return OCK_OK;
}

ock_status ock_ridge_glm(const ock_ridge_system *system, ock_ridge_need need, ock_ridge_fits *fits,
                         ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &system->problem;
    const ock_targets targets = ock_sample_targets(&problem->sample, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(flag_separation(problem, fits, error));
    if (problem->dual)
        return solve_wide(system, targets, need, fits, error);
    ock_ridge_loss loss;
    OCK_TRY(ock_ridge_loss_open(problem, &problem->sample, targets, OCK_RIDGE_CACHE_BYTES, &arena,
                                &loss, error));
    return ock_ridge_through_knots(&loss, need, fits, error);
}
