#include "select/ridge/problem.h"

#include <cblas.h>
#include <math.h>

#include "base/fast_paths.h"
#include "model/least_squares.h"

static ock_status find_moments(const ock_sample *sample, int threads, ock_moments *moments,
                               ock_error *error)
{
    const ock_gram *gram = sample->gram;
    if (!gram)
        return ock_sample_moments(sample, (ock_block){.width = sample->data->column_count + 1},
                                  threads, moments, error);
    for (size_t j = 0; j < gram->order; j++)
        moments[j] =
            (ock_moments){gram->means[j], gram->cross[j * (gram->order + 1)], gram->weight};
    return OCK_OK;
}

static void put_column(ock_ridge_problem *problem, size_t column, ock_moments moments,
                       double penalty)
{
    problem->columns[problem->size] = column;
    problem->centres[problem->size] = moments.mean;
    problem->scales[problem->size] = 1 / (sqrt(moments.squares) * sqrt(penalty));
}

/* A block of [Z U]. */
static void plain_tile(const ock_ridge_problem *problem, ock_stretch positions, ock_stretch columns,
                       double *tile, size_t stride)
{
    const ock_block block = {.start = positions.first,
                             .count = positions.count,
                             .width = columns.count,
                             .columns = problem->columns + columns.first};
    ock_sample_tile(&problem->sample, block, problem->centres + columns.first,
                    problem->scales + columns.first,
                    problem->roots ? problem->roots + positions.first : NULL, tile, stride);
}

/* Takes the basis out of a vector, and adds its coordinates to `overlaps` unless that is NULL. */
static void take_out_basis(const ock_ridge_problem *problem, double *vector, double *overlaps)
{
    const size_t rows = problem->sample.count;
    for (size_t k = 0; k < problem->unpenalised; k++) {
        const double overlap = cblas_ddot((int)rows, problem->basis + k * rows, 1, vector, 1);
        cblas_daxpy((int)rows, -overlap, problem->basis + k * rows, 1, vector, 1);
        if (overlaps)
            overlaps[k] += overlap;
    }
}

void ock_ridge_project(const ock_ridge_problem *problem, size_t count, double *vectors)
{
    for (size_t v = 0; v < count; v++)
        take_out_basis(problem, vectors + v * problem->sample.count, NULL);
}

/* One step of Gram-Schmidt, done twice so that the basis stays orthogonal. */
static void add_unpenalised(ock_ridge_problem *problem, size_t column, ock_moments moments)
{
    const size_t rows = problem->sample.count, k = problem->unpenalised;
    double *vector = problem->basis + k * rows;
    double *overlaps = problem->triangle + k * problem->most_unpenalised;
    put_column(problem, column, moments, 1);
    plain_tile(problem, (ock_stretch){0, rows}, (ock_stretch){problem->size, 1}, vector, rows);
    for (size_t i = 0; i < k; i++)
        overlaps[i] = 0;
    take_out_basis(problem, vector, overlaps);
    take_out_basis(problem, vector, overlaps);
    overlaps[k] = cblas_dnrm2((int)rows, vector, 1);
    if (overlaps[k] <= OCK_ALIASED)
        return;
    cblas_dscal((int)rows, 1 / overlaps[k], vector, 1);
    problem->unpenalised++;
    problem->size++;
}

static ock_status find_columns(ock_ridge_problem *problem, const ock_moments *moments,
                               ock_arena *arena, ock_error *error)
{
    const ock_dataset *data = problem->sample.data;
    const size_t rows = problem->sample.count;
    size_t most = 0;
    for (size_t j = 0; j < data->column_count; j++) {
        most += data->columns[j].penalty == 0;
        if (data->columns[j].penalty > 0 && moments[j].squares > 0) {
            put_column(problem, j, moments[j], data->columns[j].penalty);
            problem->size++;
        }
    }
    problem->penalised = problem->size;
    problem->most_unpenalised = most = ock_min(most, rows - 1);
    problem->basis = OCK_NEW(arena, double, rows *most);
    problem->triangle = OCK_NEW(arena, double, most *most);
    problem->overlaps = OCK_NEW(arena, double, most *(problem->penalised + 1));
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < data->column_count && problem->unpenalised < most; j++)
        if (data->columns[j].penalty == 0 && moments[j].squares > 0)
            add_unpenalised(problem, j, moments[j]);
    problem->columns[problem->size] = data->column_count;
    problem->length = problem->size + 1;
    return OCK_OK;
}

static ock_status find_response(ock_ridge_problem *problem, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = &problem->sample;
    ock_family family = sample->data->family;
    const ock_moments moments = problem->moments[ock_response_column(sample)];
    const double scale = 1 / sqrt(problem->weight);
    double *response = problem->response, level = 0;
    if (family->quadratic) {
        const ock_block block = {0, sample->count, 1, .first = ock_response_column(sample)};
        problem->origin = moments.mean;
        problem->spread = sqrt(moments.squares) * scale;
        ock_sample_tile(sample, block, &moments.mean, &scale, problem->roots, response, 0);
        return OCK_OK;
    }
    const ock_targets targets = ock_sample_targets(sample, &arena);
    double *curvatures = OCK_NEW(&arena, double, ock_curvature_size(family, &targets));
    OCK_CHECK_MEMORY(&arena, error);
    family->null_fit(&targets, &level);
    for (size_t i = 0; i < sample->count; i++)
        response[i] = level + (targets.offset ? targets.offset[i] : 0);
    family->evaluate(&targets, response, response, curvatures);
    for (size_t i = 0; i < sample->count; i++)
        response[i] *= scale / (problem->roots ? problem->roots[i] : 1);
    problem->spread = sqrt(cblas_dasum((int)sample->count, curvatures, 1)) * scale;
    return OCK_OK;
}

static ock_status find_overlaps(ock_ridge_problem *problem, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t kept = problem->unpenalised, width = problem->penalised;
    double *products = OCK_NEW(&arena, double, kept * problem->length);
    OCK_CHECK_MEMORY(&arena, error);
    if (kept > 0)
        OCK_TRY(ock_ridge_dots(problem, kept, problem->basis, products, error));
    for (size_t j = 0; j < width; j++)
        for (size_t k = 0; k < kept; k++)
            problem->overlaps[j * kept + k] = products[k * problem->length + j];
    take_out_basis(problem, problem->response, problem->overlaps + width * kept);
    take_out_basis(problem, problem->response, problem->overlaps + width * kept);
    return OCK_OK;
}

ock_status ock_ridge_pose(const ock_sample *sample, int threads, ock_arena *arena,
                          ock_ridge_problem *problem, ock_error *error)
{
    const size_t width = sample->data->column_count;
    ock_moments *moments = OCK_NEW(arena, ock_moments, width + 1);
    *problem = (ock_ridge_problem){.sample = *sample,
                                   .roots = ock_sample_root_weights(sample, arena),
                                   .weight = ock_sample_total_weight(sample),
                                   .columns = OCK_NEW(arena, size_t, width + 1),
                                   .moments = moments,
                                   .centres = OCK_NEW(arena, double, width),
                                   .scales = OCK_NEW(arena, double, width),
                                   .response = OCK_NEW(arena, double, sample->count)};
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(find_moments(sample, threads, moments, error));
    OCK_TRY(find_columns(problem, moments, arena, error));
    problem->dual =
        problem->penalised > sample->count && !sample->gram && ock_fast_path("ridge.kernel");
    OCK_TRY(find_response(problem, error));
    return find_overlaps(problem, error);
}

void ock_ridge_tile(const ock_ridge_problem *problem, ock_stretch positions, ock_stretch columns,
                    double *tile, size_t stride)
{
    const size_t kept = problem->unpenalised;
    plain_tile(problem, positions, columns, tile, stride);
    if (kept > 0)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)positions.count,
                    (int)columns.count, (int)kept, -1, problem->basis + positions.first,
                    (int)problem->sample.count, problem->overlaps + columns.first * kept, (int)kept,
                    1, tile, (int)stride);
}

ock_status ock_ridge_view(const ock_ridge_problem *problem, const ock_sample *sample,
                          size_t cache_bytes, ock_arena *arena, ock_column_view *view,
                          ock_error *error)
{
    OCK_TRY(ock_view_open(sample, cache_bytes, arena, view, error));
    view->preset = true;
    for (size_t j = 0; j < problem->size; j++) {
        view->centres[problem->columns[j]] = problem->centres[j];
        view->scales[problem->columns[j]] = problem->scales[j] * sqrt(problem->weight);
    }
    return OCK_OK;
}

ock_status ock_ridge_dots(const ock_ridge_problem *problem, size_t count, const double *vectors,
                          double *out, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = problem->sample.count;
    const double scale = 1 / sqrt(problem->weight);
    ock_column_view view;
    OCK_TRY(ock_ridge_view(problem, &problem->sample, 0, &arena, &view, error));
    const ock_vectors weighted = {OCK_NEW(&arena, double, count *view.length), count, view.length};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < rows; i++)
            weighted.values[k * view.length + i] =
                vectors[k * rows + i] * scale * (problem->roots ? problem->roots[i] : 1);
    ock_view_dots(&view, ock_ridge_columns(problem), weighted, out);
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}

ock_status ock_ridge_correlate(const ock_ridge_problem *problem, ock_arena *arena,
                               double **products, ock_error *error)
{
    const ock_gram *gram = problem->sample.gram;
    const size_t width = problem->penalised, kept = problem->unpenalised;
    *products = OCK_NEW(arena, double, problem->length);
    OCK_CHECK_MEMORY(arena, error);
    if (!gram || kept > 0)
        return ock_ridge_dots(problem, 1, problem->response, *products, error);
    const double *with_response = gram->cross + (gram->order - 1) * gram->order;
    for (size_t j = 0; j < width; j++)
        (*products)[j] =
            with_response[problem->columns[j]] * problem->scales[j] / sqrt(problem->weight);
    return OCK_OK;
}

void ock_ridge_complete(const ock_ridge_problem *problem, size_t count, double *coefficients)
{
    const int width = (int)problem->penalised, kept = (int)problem->unpenalised;
    for (size_t s = 0; kept > 0 && s < count; s++) {
        double *penalised = coefficients + s * problem->length, *unpenalised = penalised + width;
        cblas_dgemv(CblasColMajor, CblasNoTrans, kept, width, -1, problem->overlaps, kept,
                    penalised, 1, 1, unpenalised, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, kept, problem->triangle,
                    (int)problem->most_unpenalised, unpenalised, 1);
    }
}
