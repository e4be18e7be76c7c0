/* Wide data are first reduced to at most n columns: if PZZ'P = LL', a ridge fit on L has the same
 * linear predictors and penalty as one on PZ (Hastie and Tibshirani 2004). */
#include "select/ridge/logistic.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "model/glm.h"

typedef struct {
    ock_matrix factor; /* L, with its rows in the order of the pivots */
    lapack_int *pivots;
    ock_dataset data;
    ock_ridge_problem problem; /* its penalised columns are L without the weights */
} reduced;

static ock_status factor_kernel(const ock_ridge_system *system, ock_arena *arena, reduced *small,
                                size_t *rank, ock_error *error)
{
    const size_t rows = system->problem.sample.count;
    ock_executor alone = ock_executor_nested();
    OCK_TRY(ock_ridge_working_matrix(system, &alone, arena, &small->factor, error));
    small->pivots = OCK_NEW(arena, lapack_int, rows);
    double *work = OCK_NEW(arena, double, 2 * rows);
    OCK_CHECK_MEMORY(arena, error);
    lapack_int found = 0;
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (int)rows, small->factor.values, (int)rows,
                        small->pivots, &found, -1, work);
    *rank = (size_t)found;
    return OCK_OK;
}

static ock_status reduce(const ock_ridge_system *system, ock_arena *arena, reduced *small,
                         ock_error *error)
{
    const ock_ridge_problem *problem = &system->problem;
    const ock_sample *sample = &problem->sample;
    size_t rank = 0;
    OCK_TRY(factor_kernel(system, arena, small, &rank, error));
    const size_t rows = sample->count, kept = problem->unpenalised;
    double *matrix = OCK_NEW(arena, double, rows *rank), *response = OCK_NEW(arena, double, rows);
    small->problem = (ock_ridge_problem){
        .sample = {.data = &small->data, .count = rows, .weights = sample->weights},
        .weight = problem->weight,
        .level = problem->level,
        .penalised = rank,
        .unpenalised = kept,
        .size = rank + kept,
        .columns = OCK_NEW(arena, size_t, rank),
        .centres = OCK_NEW(arena, double, rank),
        .scales = OCK_NEW(arena, double, rank),
        .basis = problem->basis,
        .overlaps = OCK_NEW(arena, double, kept *rank)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < rank; j++) {
        for (size_t i = j; i < rows; i++)
            matrix[j * rows + (size_t)small->pivots[i] - 1] = small->factor.values[j * rows + i];
        for (size_t i = 0; problem->roots && i < rows; i++)
            matrix[j * rows + i] /= problem->roots[i];
        small->problem.columns[j] = j;
        small->problem.scales[j] = 1;
    }
    for (size_t i = 0; i < rows; i++)
        response[i] = sample->data->response[ock_sample_row(sample, i)];
    return ock_dataset_of_matrix(rows, rank, matrix, response, OCK_BINOMIAL, arena, &small->data,
                                 error);
}

/* With c the coefficients of L, γ = Z'Pα for an α that has L'α = c. The residuals over λ are one,
 * but for the gradient that is left. Starting from them also gets right the directions that are too
 * faint to be in L. */
static ock_status expand(const ock_ridge_problem *problem, const reduced *small,
                         ock_ridge_remains remains, ock_ridge_fits *fits, ock_error *error)
{
    const size_t rows = problem->sample.count, count = fits->lambdas.count;
    const size_t rank = small->problem.penalised;
    double *duals = remains.residuals;
    if (rank > 0)
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, (int)rank,
                    (int)count, 1, small->factor.values, (int)rows, remains.misses, (int)rank);
    for (size_t s = 0; s < count; s++) {
        double *dual = duals + s * rows;
        for (size_t i = 0; i < rows; i++)
            dual[i] /= sqrt(problem->weight * ock_sample_weight(&problem->sample, i));
        for (size_t i = 0; i < rank; i++)
            dual[small->pivots[i] - 1] -= remains.misses[s * rank + i];
        cblas_dscal((int)rows, 1 / fits->lambdas.items[s], dual, 1);
    }
    ock_ridge_project(problem, count, duals);
    return ock_ridge_multiply(problem, problem->penalised, true, count, duals, fits->coefficients,
                              error);
}

static ock_status solve_wide(const ock_ridge_system *system, ock_ridge_need need,
                             ock_ridge_fits *fits, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &system->problem;
    const size_t count = fits->lambdas.count;
    reduced small;
    OCK_TRY(reduce(system, &arena, &small, error));
    const size_t rank = small.problem.penalised, size = small.problem.size;
    const ock_ridge_remains remains = {OCK_NEW(&arena, double, problem->sample.count *count),
                                       OCK_NEW(&arena, double, rank *count)};
    ock_ridge_fits inner = *fits;
    inner.coefficients = OCK_NEW(&arena, double, size *count);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_ridge_newton(&small.problem, need, &inner, &remains, error));
    for (size_t s = 0; s < count; s++)
        memcpy(fits->coefficients + s * problem->size + problem->penalised,
               inner.coefficients + s * size + rank, problem->unpenalised * sizeof(double));
    return expand(problem, &small, remains, fits, error);
}

/* No penalty helps where the unpenalised columns alone separate the classes. */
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

ock_status ock_ridge_logistic(const ock_ridge_system *system, ock_ridge_need need,
                              ock_ridge_fits *fits, ock_error *error)
{
    const ock_ridge_problem *problem = &system->problem;
    OCK_TRY(flag_separation(problem, fits, error));
    OCK_TRY(problem->dual ? solve_wide(system, need, fits, error)
                          : ock_ridge_newton(problem, need, fits, NULL, error));
    ock_ridge_complete(problem, fits->lambdas.count, fits->coefficients);
    return OCK_OK;
}
