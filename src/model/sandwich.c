#include "model/sandwich.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/util.h"
#include "model/derivatives.h"
#include "model/risk_scores.h"

enum { TILE_ROWS = 512 };
/* A leverage this near 1, or a pivot this small beside its diagonal entry, is rounding. */
static const double NEGLIGIBLE = 1e-10;

ock_status ock_number_clusters(const ock_sample *sample, const double *ids, size_t *cluster_of,
                               size_t *count, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_keyed *sorted = OCK_NEW(&arena, ock_keyed, sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < sample->count; i++)
        sorted[i] = (ock_keyed){ids[ock_sample_row(sample, i)], i};
    ock_sort_keyed(sample->count, sorted);
    *count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        *count += i == 0 || sorted[i].key != sorted[i - 1].key;
        cluster_of[sorted[i].index] = *count - 1;
    }
    return OCK_OK;
}

/* The curvatures are those that the information was made from. */
static ock_status differentiate(const ock_sample *sample, const ock_model *model, ock_arena *arena,
                                ock_row_derivatives *at, ock_error *error)
{
    ock_family family = sample->data->family;
    OCK_TRY(ock_row_derivatives_at(sample, model, arena, at, error));
    if (family->expected_curvatures)
        family->expected_curvatures(&at->targets, at->linear, at->curvatures);
    return OCK_OK;
}

static ock_status find_leverages(const ock_sample *sample, const ock_model *model,
                                 const double *information, const ock_row_derivatives *at,
                                 int threads, double *leverages, ock_error *error)
{
    ock_sample weighted = *sample;
    weighted.weights = at->curvatures;
    return ock_leverages(&weighted, model, information, threads, leverages, error);
}

/* The loss of a fit that passes through the row, which a deviance has taken off already. */
static double least_row_loss(ock_family family, const ock_targets *row)
{
    if (!family->fit_theta || *row->response == 0)
        return 0;
    const double linear = log(*row->response);
    double residual = 0, curvature = 0;
    return family->evaluate(row, &linear, &residual, &curvature);
}

ock_status ock_influence_of(const ock_sample *sample, const ock_model *model,
                            const double *information, int threads, ock_arena *arena,
                            ock_influence *influence, ock_error *error)
{
    ock_family family = sample->data->family;
    ock_row_derivatives at;
    OCK_TRY(differentiate(sample, model, arena, &at, error));
    *influence = (ock_influence){at.linear, at.residuals, OCK_NEW(arena, double, sample->count),
                                 OCK_NEW(arena, double, sample->count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        const ock_targets row = ock_targets_slice(&at.targets, i, 1);
        double residual = 0, curvature = 0;
        const double loss = family->evaluate(&row, at.linear + i, &residual, &curvature);
        influence->deviance[i] =
            copysign(sqrt(fmax(loss - least_row_loss(family, &row), 0)), residual);
        influence->pearson[i] = residual / sqrt(at.curvatures[i]);
    }
    return find_leverages(sample, model, information, &at, threads, influence->leverages, error);
}

/* Fills a tile with the rows' parts of the gradient, by coefficient. */
static void score_tile(const ock_sample *sample, const ock_model *model,
                       const ock_row_derivatives *at, size_t start, size_t count, double *tile)
{
    const ock_block block = {start, count, model->size, model->columns, 0};
    for (size_t k = model->classes > 0; k < ock_predictors(model->classes); k++) {
        const double *residuals = at->residuals + k * sample->count + start;
        memcpy(tile, residuals, count * sizeof *tile);
        ock_sample_tile(sample, block, model->centres, NULL, residuals, tile + count, count);
        tile += (model->size + 1) * count;
    }
}

/* Adds to `meat` the cross-products of some scores, in coordinates where the information is I. */
static void add_scores(const double *information, size_t order, double *scores, size_t count,
                       double *meat)
{
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                (int)order, 1, information, (int)order, scores, (int)count);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)order, (int)count, 1, scores,
                (int)count, 1, meat, (int)order);
}

static ock_status form_meat(const ock_sample *sample, const ock_model *model,
                            const double *information, ock_clusters clusters, double *meat,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_family family = sample->data->family;
    const size_t order = ock_information_order(model), rows = sample->count;
    const size_t height = family->survival ? rows : ock_min(rows, TILE_ROWS);
    double *tile = OCK_NEW(&arena, double, height *order);
    double *sums = OCK_NEW(&arena, double, clusters.count *order);
    double *leverages = OCK_NEW(&arena, double, rows);
    ock_row_derivatives at;
    OCK_TRY(differentiate(sample, model, &arena, &at, error));
    if (!clusters.of && ock_is_by_row(family)) {
        OCK_TRY(find_leverages(sample, model, information, &at, 1, leverages, error));
        for (size_t i = 0; i < rows; i++)
            at.residuals[i] *= 1 - leverages[i] > NEGLIGIBLE ? 1 / (1 - leverages[i]) : 0;
    }
    for (size_t start = 0; start < rows; start += height) {
        const size_t count = ock_min(height, rows - start);
        if (family->survival)
            OCK_TRY(ock_risk_scores(sample, model, &at.targets, at.linear, tile + rows, error));
        else
            score_tile(sample, model, &at, start, count, tile);
        for (size_t e = 0; clusters.of && e < order * count; e++)
            sums[e / count * clusters.count + clusters.of[start + e % count]] += tile[e];
        if (!clusters.of)
            add_scores(information, order, tile, count, meat);
    }
    if (clusters.of)
        add_scores(information, order, sums, clusters.count, meat);
    return OCK_OK;
}

/* Replaces the upper triangle of a positive semidefinite M by the upper U for which U U' = M. */
static void factor_from_the_end(size_t order, double *matrix, double *diagonal)
{
    cblas_dcopy((int)order, matrix, (int)order + 1, diagonal, 1);
    for (size_t j = order; j-- > 0;) {
        double *column = matrix + j * order;
        const double scale = column[j] > NEGLIGIBLE * diagonal[j] ? 1 / sqrt(column[j]) : 0;
        for (size_t i = 0; i <= j; i++)
            column[i] *= scale;
        cblas_dsyr(CblasColMajor, CblasUpper, (int)j, -1, column, 1, matrix, (int)order);
    }
}

ock_status ock_sandwich_of(const ock_sample *sample, const ock_model *model,
                           const double *information, ock_clusters clusters, ock_arena *arena,
                           ock_covariance *covariance, ock_error *error)
{
    ock_family family = sample->data->family;
    const size_t order = ock_information_order(model);
    const double rows = (double)sample->count, groups = (double)clusters.count;
    double *root = OCK_NEW(arena, double, order *order), *scratch = OCK_NEW(arena, double, order);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(form_meat(sample, model, information, clusters, root, error));
    factor_from_the_end(order, root, scratch);
    double factor = clusters.of && !family->survival ? groups / (groups - 1) : 1;
    *covariance = (ock_covariance){order, root, .variance = 1, .df = INFINITY};
    if (family->quadratic) {
        const double spare = rows - (double)order;
        covariance->variance = spare > 0 ? model->loss / spare : NAN;
        covariance->df = clusters.of ? fmin(groups - 1, spare) : spare;
        factor *= spare <= 0 ? NAN : clusters.of ? (rows - 1) / spare : 1;
    }
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, (int)order,
                (int)order, 1, information, (int)order, root, (int)order);
    for (size_t j = 0, next = 0; j < order; j++)
        for (size_t i = 0; i <= j; i++)
            root[next++] = sqrt(factor) * root[j * order + i];
    return OCK_OK;
}

/* The covariance of those coefficients is A'A, where A's columns are their rows of the root. */
ock_status ock_wald_statistic(const ock_covariance *covariance, const size_t *places,
                              const double *estimates, size_t count, double *statistic,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = covariance->order;
    double *rows = OCK_NEW(&arena, double, order *count),
           *work = OCK_NEW(&arena, double, 2 * count);
    double *scaled = ock_arena_copy(&arena, estimates, count, sizeof *scaled);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t c = 0; c < count; c++)
        for (size_t j = places[c]; j < order; j++)
            rows[c * order + j] = covariance->root[j * (j + 1) / 2 + places[c]];
    LAPACKE_dgeqr2_work(LAPACK_COL_MAJOR, (int)order, (int)count, rows, (int)order, work,
                        work + count);
    *statistic = NAN;
    for (size_t c = 0; c < count; c++)
        if (!(fabs(rows[c * order + c]) >
              NEGLIGIBLE * cblas_dnrm2((int)c + 1, rows + c * order, 1)))
            return OCK_OK;
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)count, rows, (int)order,
                scaled, 1);
    *statistic = cblas_ddot((int)count, scaled, 1, scaled, 1);
    return OCK_OK;
}
