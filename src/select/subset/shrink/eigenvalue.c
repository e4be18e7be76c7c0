/* Bounds for least squares on any number of columns, where there are more rows.
 *
 * If δ is under the least eigenvalue of X'X, then X'X - δI = R'R, and the RSS is a constant plus
 * ‖z - Rβ‖² + δ‖β‖²: a ridge problem on other rows (Liu, Rosen, Zhong and Rudin 2023). Its nodes
 * are far cheaper than those that keep an inverse. Where they have nothing to branch on, the
 * ordinary node takes over. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "select/subset/inverse.h"
#include "select/subset/shrink/node.h"

/* Where an inverse could be kept, these nodes serve only many columns and small models. */
enum { FEWEST_COLUMNS = 400, COLUMNS_FOR_EACH_PLACE = 20 };
enum { INVERSE_ITERATIONS = 12, MOST_SHIFTS = 4 };

/* Inverse iteration overestimates the eigenvalue, so this share of it is tried, again and again. */
static const double SHIFT_SHARE = 0.85;
/* Of a column's square. A smaller δ bounds little. */
static const double LEAST_SHIFT = 1e-3;

/* The upper triangle of the products of the columns and the response. A column that is out is
 * replaced by one that is orthogonal to all. */
static void multiply_factor(const ock_subset_problem *problem, double *products)
{
    const size_t order = problem->width + 1;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)order, (int)order, 1, problem->factor.r,
                (int)order, 0, products, (int)order);
    for (size_t j = 0; j < problem->width; j++)
        for (size_t i = 0; problem->fates[j] == OCK_OUT && i < order; i++)
            products[ock_max(i, j) * order + ock_min(i, j)] = i == j;
}

/* Sets the leading triangle of `root` to the Cholesky factor of the columns' products less shift·I,
 * and returns whether there is one. */
static bool factor_shifted(size_t width, const double *products, double shift, double *root)
{
    const size_t order = width + 1;
    memcpy(root, products, order * order * sizeof(double));
    for (size_t j = 0; j < width; j++)
        root[j * (order + 1)] -= shift;
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)width, root, (int)order) == 0;
}

/* An estimate from above, for the matrix whose Cholesky factor this is. */
static double least_eigenvalue(size_t width, const double *root, double *vector)
{
    const int count = (int)width;
    ock_random random = ock_random_stream(0, "least eigenvalue", 0);
    ock_random_normals(&random, width, vector);
    for (int step = 0; step < INVERSE_ITERATIONS; step++) {
        cblas_dscal(count, 1 / cblas_dnrm2(count, vector, 1), vector, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, count, root, count + 1,
                    vector, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, count, root, count + 1,
                    vector, 1);
    }
    return 1 / cblas_dnrm2(count, vector, 1);
}

/* Sets δ and, in `root`, R and then z; or δ to 0 if no useful one is found. */
static ock_status find_shift(const ock_subset_problem *problem, double *root, double *shift,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t width = problem->width, order = width + 1;
    double *products = OCK_NEW_DENSE(&arena, double, order *order);
    double *vector = OCK_NEW(&arena, double, width);
    OCK_CHECK_MEMORY(&arena, error);
    multiply_factor(problem, products);
    *shift = 0;
    double trial =
        factor_shifted(width, products, 0, root) ? least_eigenvalue(width, root, vector) : 0;
    for (int attempt = 0; attempt < MOST_SHIFTS && *shift == 0 && trial >= LEAST_SHIFT; attempt++) {
        trial *= SHIFT_SHARE;
        *shift = factor_shifted(width, products, trial, root) ? trial : 0;
    }
    if (*shift > 0)
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)width, root,
                    (int)order, root + width * order, 1);
    return OCK_OK;
}

/* Reflects the last row, which is 0, onto the constant. Lengths and angles stay as they are, and
 * each column then has a mean of 0, as a dataset's standardised columns do. */
static void centre_by_reflection(size_t order, double *matrix)
{
    const double entry = 1 / sqrt((double)order);
    for (double *column = matrix; column < matrix + order * order; column += order) {
        column[order - 1] = 0;
        double along = 0;
        for (size_t i = 0; i < order; i++)
            along += entry * column[i];
        along /= 1 + entry;
        for (size_t i = 0; i < order; i++)
            column[i] -= along * entry;
        column[order - 1] -= along;
    }
}

static bool may_pay(const ock_subset_problem *problem)
{
    const size_t places = problem->largest - problem->kept;
    return !problem->iterative && !problem->options->nested && problem->factor.r &&
           problem->factor.height == problem->width + 1 && places > 1 &&
           (problem->free > OCK_MOST_INVERTED ||
            problem->free >= ock_max(FEWEST_COLUMNS, COLUMNS_FOR_EACH_PLACE * places) ||
            problem->options->relaxed);
}

ock_status ock_shrink_by_eigenvalue(ock_subset_problem *problem, int threads, ock_arena *arena,
                                    ock_error *error)
{
    if (!may_pay(problem) || !ock_fast_path("subset.eigenvalue"))
        return OCK_OK;
    const size_t width = problem->width, order = width + 1;
    double *root = OCK_NEW_DENSE(arena, double, order *order), shift = 0;
    ock_dataset *data = OCK_NEW(arena, ock_dataset, 1);
    ock_sample *sample = OCK_NEW(arena, ock_sample, 1);
    ock_shrunken *shrunken = OCK_NEW(arena, ock_shrunken, 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(find_shift(problem, root, &shift, error));
    if (shift == 0)
        return OCK_OK;
    centre_by_reflection(order, root);
    OCK_TRY(ock_dataset_of_matrix(order, width, root, root + width * order, OCK_GAUSSIAN, arena,
                                  data, error));
    *sample = (ock_sample){.data = data, .count = order};
    OCK_TRY(ock_shrunken_of(sample, shift / (1 - shift), problem->sample->count, threads, arena,
                            shrunken, error));
    shrunken->unit = 1;
    shrunken->shift = (problem->factor.lengths[width] > 0) - shrunken->squares;
    problem->shrunken = shrunken;
    problem->ops = &ock_eigenvalue_ops;
    return OCK_OK;
}
