/* Chooses a likelihood's working columns, and converts between their coefficients and a model's. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "model/least_squares.h"
#include "model/likelihood.h"

/* The root of the information about a level that the family fixes at 0. */
static const double KNOWN_EXACTLY = 1e100;

ock_status ock_likelihood_standardise(const ock_sample *sample, const size_t *columns, size_t count,
                                      int threads, ock_arena *arena, ock_likelihood *likelihood,
                                      ock_error *error)
{
    const double weight = ock_sample_total_weight(sample);
    *likelihood =
        (ock_likelihood){.base = {.weight = weight, .mean_weight = weight / (double)sample->count},
                         .sample = sample,
                         .family = sample->data->family,
                         .targets = ock_sample_targets(sample, arena),
                         .columns = OCK_NEW(arena, size_t, count),
                         .centres = OCK_NEW(arena, double, count),
                         .scales = OCK_NEW(arena, double, count)};
    ock_moments *moments = OCK_NEW(arena, ock_moments, count);
    OCK_CHECK_MEMORY(arena, error);
    const ock_block block = {.width = count, .columns = columns};
    OCK_TRY(ock_sample_moments(sample, block, threads, moments, error));
    size_t varying = 0;
    for (size_t j = 0; j < count; j++)
        if (moments[j].squares > 0) {
            likelihood->columns[varying] = ock_block_column(block, j);
            likelihood->centres[varying] = moments[j].mean;
            likelihood->scales[varying++] = sqrt(weight / moments[j].squares);
        }
    likelihood->width = varying + 1;
    return OCK_OK;
}

ock_status ock_likelihood_orthogonalise(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                        ock_error *error)
{
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(likelihood->sample, likelihood->columns, likelihood->width - 1,
                                 threads, arena, &part, error));
    for (size_t j = 0; j < part.width; j++)
        likelihood->scales[j] = sqrt(likelihood->base.weight) / part.lengths[j];
    likelihood->width = part.height;
    likelihood->columns = part.columns;
    likelihood->centres = part.centres;
    likelihood->basis = part.r;
    return OCK_OK;
}

/* Adds `sign` times a model of one predictor to a block, before any basis is applied. */
static void add_to_block(const ock_likelihood *likelihood, ock_model model, double sign,
                         double *block)
{
    block[0] += sign * model.level;
    for (size_t j = 0, s = 0; j + 1 < likelihood->width; j++) {
        while (s < model.size && model.columns[s] < likelihood->columns[j])
            s++;
        if (s < model.size && model.columns[s] == likelihood->columns[j])
            block[j + 1] += sign * model.slopes[s] / likelihood->scales[j];
    }
}

void ock_likelihood_read_model(const ock_likelihood *likelihood, const ock_model *model,
                               double *coefficients)
{
    const size_t width = likelihood->width;
    for (size_t block = 0; block < ock_likelihood_blocks(likelihood); block++) {
        double *own = memset(coefficients + block * width, 0, width * sizeof *own);
        add_to_block(likelihood, ock_model_of_class(model, block + 1), 1, own);
        if (model->classes > 0)
            add_to_block(likelihood, ock_model_of_class(model, 0), -1, own);
        if (likelihood->basis)
            cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, (int)width - 1,
                        likelihood->basis, (int)width, own + 1, 1);
    }
}

void ock_likelihood_write_model(const ock_likelihood *likelihood, const double *coefficients,
                                ock_model *model)
{
    const size_t size = model->size = likelihood->width - 1;
    for (size_t j = 0; j < size; j++) {
        model->columns[j] = likelihood->columns[j];
        model->centres[j] = likelihood->centres[j];
    }
    for (size_t block = 0; block < ock_likelihood_blocks(likelihood); block++) {
        const size_t class = model->classes > 0 ? block + 1 : 0;
        const double *own = coefficients + block * likelihood->width;
        double *slopes = model->slopes + class * size;
        *(class > 0 ? &model->levels[class] : &model->level) =
            own[0] - cblas_ddot((int)size, likelihood->shifts + 1, 1, own + 1, 1);
        cblas_dcopy((int)size, own + 1, 1, slopes, 1);
        if (likelihood->basis)
            cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, (int)size,
                        likelihood->basis, (int)size + 1, slopes, 1);
        for (size_t j = 0; j < size; j++)
            slopes[j] *= likelihood->scales[j];
    }
    model->theta = likelihood->targets.theta;
}

void ock_likelihood_write_information(const ock_likelihood *likelihood, const double *root,
                                      double *information)
{
    const size_t width = likelihood->width, order = likelihood->base.order;
    for (size_t j = 0; j < order; j++)
        for (size_t i = 0; i < order; i++)
            information[j * order + i] = i <= j ? root[j * order + i] : 0;
    for (size_t first = 0; first < order; first += width) {
        double *slopes = information + (first + 1) * order;
        cblas_dger(CblasColMajor, (int)first + 1, (int)width - 1, 1, slopes - order, 1,
                   likelihood->shifts + 1, 1, slopes, (int)order);
        if (likelihood->basis)
            cblas_dtrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit,
                        (int)order, (int)width - 1, 1, likelihood->basis, (int)width, slopes,
                        (int)order);
        for (size_t j = 0; j + 1 < width; j++)
            cblas_dscal((int)order, 1 / likelihood->scales[j], slopes + j * order, 1);
    }
    for (size_t i = 0; i < order; i++) /* the diagonal of a basis has either sign */
        if (information[i * order + i] < 0)
            cblas_dscal((int)order, -1, information + i, (int)order);
    if (likelihood->family->shift_invariant)
        information[0] = KNOWN_EXACTLY;
}
