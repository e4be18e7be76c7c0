#include "model/inference.h"

#include <cblas.h>
#include <lapacke.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "linalg/singular.h"
#include "model/glm.h"

enum { TILE_ROWS = 504 };

static bool takes_firth(const ock_sample *sample, const ock_model *model)
{
    return model->flags & OCK_SEPARATED && ock_has_firth(sample->data->family);
}

/* Replaces a separated model's coefficients, and keeps its flags and its limiting loss. */
static ock_status refit_by_firth(const ock_sample *sample, ock_glm_options options,
                                 ock_model *model, ock_error *error)
{
    OCK_SCOPED(ock_path, fit);
    options.firth = true;
    options.theta = model->theta;
    OCK_TRY(ock_glm_fit(sample, model->columns, model->size, options, 0, &fit, error));
    fit.models->loss = model->loss;
    fit.models->flags |= model->flags | OCK_FIRTH;
    ock_model_assign(model, fit.models);
    return OCK_OK;
}

ock_status ock_firth_if_separated(const ock_sample *sample, ock_model *model, ock_error *error)
{
    if (!takes_firth(sample, model) || (model->flags & OCK_FIRTH) || !isnan(model->lambda))
        return OCK_OK;
    return refit_by_firth(sample, (ock_glm_options){0}, model, error);
}

static ock_status estimate(const ock_sample *sample, const size_t *columns, size_t count,
                           ock_glm_options options, ock_path *path, ock_error *error)
{
    const size_t blocks = ock_max(sample->data->classes, 2) - 1;
    const size_t most = blocks * ock_min(count + 1, sample->count);
    double *information = OCK_NEW(&path->arena, double, most *most);
    path->information = information;
    path->separation = (ock_separation){.columns = OCK_NEW(&path->arena, size_t, count)};
    OCK_CHECK_MEMORY(&path->arena, error);
    options.information = information;
    options.separation = &path->separation;
    OCK_TRY(ock_glm_fit(sample, columns, count, options, 0, path, error));
    ock_model *model = &path->models[path->count - 1];
    return takes_firth(sample, model) ? refit_by_firth(sample, options, model, error) : OCK_OK;
}

ock_status ock_estimate_model(const ock_sample *sample, const size_t *columns, size_t count,
                              int threads, ock_path *path, ock_error *error)
{
    return estimate(sample, columns, count, (ock_glm_options){.threads = threads}, path, error);
}

ock_status ock_estimate_full_model(const ock_sample *sample, int threads, ock_path *path,
                                   ock_error *error)
{
    const ock_glm_options options = {.threads = threads, .may_stop = true};
    return estimate(sample, NULL, sample->data->column_count, options, path, error);
}

/* Below its first row, a column of the information is what is left once the level is fitted. */
static double centred_length(const double *information, size_t order, size_t slope)
{
    return cblas_dnrm2((int)slope + 1, information + (slope + 1) * order + 1, 1);
}

ock_status ock_covariance_of(const ock_sample *sample, const ock_model *model,
                             const double *information, ock_arena *arena,
                             ock_covariance *covariance, double *inflations, ock_error *error)
{
    const size_t order = ock_information_order(model);
    double *root = ock_arena_copy(arena, information, order * order, sizeof(double));
    OCK_CHECK_MEMORY(arena, error);
    *covariance = (ock_covariance){.order = order, .root = root, .variance = 1, .df = INFINITY};
    if (sample->data->family->quadratic) {
        covariance->df = (double)(sample->count - order);
        covariance->variance = covariance->df > 0 ? model->loss / covariance->df : NAN;
    }
    if (model->flags & OCK_UNCONVERGED) /* its information may be singular, and damped */
        covariance->variance = NAN;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)order, root, (int)order);
    for (size_t j = 1; j < order && model->classes == 0; j++) {
        const double spread = cblas_dnrm2((int)(order - j), root + j * order + j, (int)order);
        inflations[j - 1] = pow(spread * centred_length(information, order, j - 1), 2);
    }
    const double sigma = sqrt(covariance->variance);
    for (size_t j = 0, next = 0; j < order; j++)
        for (size_t i = 0; i <= j; i++)
            root[next++] = sigma * root[j * order + i];
    return OCK_OK;
}

ock_status ock_covariance_widen(ock_covariance *covariance, ock_dispersion dispersion,
                                ock_arena *arena, ock_error *error)
{
    const size_t count = covariance->order * (covariance->order + 1) / 2;
    double *root = ock_arena_copy(arena, covariance->root, count, sizeof *root);
    OCK_CHECK_MEMORY(arena, error);
    cblas_dscal((int)count, sqrt(dispersion.estimate), root, 1);
    *covariance = (ock_covariance){covariance->order, root, dispersion.estimate, dispersion.df};
    return OCK_OK;
}

ock_status ock_standard_errors(const ock_covariance *covariance, const ock_model *model,
                               double *errors, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = covariance->order;
    double *origin = OCK_NEW(&arena, double, order);
    OCK_CHECK_MEMORY(&arena, error);
    memset(errors, 0, order * sizeof(double));
    for (size_t j = 0, next = 0; j < order; j++)
        for (size_t i = 0; i <= j; i++, next++)
            errors[i] += covariance->root[next] * covariance->root[next];
    for (size_t j = 0; j < order; j++)
        errors[j] = sqrt(errors[j]);
    for (size_t first = 0; first < order; first += model->size + 1) {
        memset(origin, 0, order * sizeof(double));
        origin[first] = 1;
        for (size_t j = 0; j < model->size; j++)
            origin[first + j + 1] = -model->centres[j];
        errors[first] = ock_linear_se(covariance, origin);
    }
    return OCK_OK;
}

ock_status ock_collinearity(const ock_model *model, const double *information, double *condition,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t size = model->size, order = ock_information_order(model);
    double *scaled = OCK_NEW(&arena, double, size *size);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < size; j++)
        cblas_daxpy((int)j + 1, 1 / centred_length(information, order, j),
                    information + (j + 1) * order + 1, 1, scaled + j * size, 1);
    return ock_condition_number(size, scaled, condition, error);
}

ock_status ock_leverages(const ock_sample *sample, const ock_model *model,
                         const double *information, int threads, double *leverages,
                         ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = model->size + 1, tile_size = order * ock_min(TILE_ROWS, sample->count);
    const int team = sample->count > TILE_ROWS ? threads : 1;
    double *tiles = OCK_NEW(&arena, double, tile_size *(size_t)team);
    OCK_CHECK_MEMORY(&arena, error);
#pragma omp parallel for num_threads(team)
    for (size_t start = 0; start < sample->count; start += TILE_ROWS) {
        const size_t count = ock_min(TILE_ROWS, sample->count - start);
        const ock_block block = {start, count, model->size, model->columns, 0};
        double *tile = tiles + tile_size * (size_t)omp_get_thread_num();
        for (size_t i = 0; i < count; i++)
            tile[i] = 1;
        ock_sample_tile(sample, block, model->centres, NULL, NULL, tile + count, count);
        cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                    (int)order, 1, information, (int)order, tile, (int)count);
        for (size_t i = 0; i < count; i++)
            leverages[start + i] =
                ock_sample_weight(sample, start + i) *
                cblas_ddot((int)order, tile + i, (int)count, tile + i, (int)count);
    }
    return OCK_OK;
}
