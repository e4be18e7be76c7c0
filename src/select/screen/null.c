#include "select/screen/null.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/downdate.h"
#include "kernel/logit.h"
#include "kernel/shift.h"
#include "model/glm.h"
#include "model/least_squares.h"
#include "model/predict.h"

void ock_null_free(ock_null *null)
{
    ock_path_free(&null->fit);
    ock_arena_free(&null->arena);
}

static size_t list_kept(const ock_dataset *data, size_t *columns)
{
    size_t count = 0;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++)
        for (size_t j = 0; term->keep && j < term->width; j++, count++)
            if (columns)
                columns[count] = term->first + j;
    return count;
}

/* A missing value in a kept column of the bank has dropped no row so far. */
static ock_status drop_incomplete(const ock_sample *sample, ock_block kept, ock_null *null,
                                  ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *copies = OCK_NEW(&scratch, uint32_t, sample->count);
    double *space = OCK_NEW(&scratch, double, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < sample->count; i++)
        copies[i] = 1;
    size_t left = sample->count;
    for (size_t j = 0; j < kept.width; j++) {
        if (sample->data->columns[kept.columns[j]].values)
            continue;
        const double *values = ock_sample_read(sample, kept.columns[j], 0, sample->count, space);
        for (size_t i = 0; i < sample->count; i++) {
            left -= copies[i] && isnan(values[i]);
            copies[i] &= !isnan(values[i]);
        }
    }
    if (left == 0)
        return OCK_FAIL(error, "no row has a value in every column of --keep");
    null->sample = *sample;
    return left == sample->count
               ? OCK_OK
               : ock_sample_take(sample, copies, &null->arena, &null->sample, error);
}

static ock_status gather_kept(const ock_sample *whole, ock_null *null, ock_error *error)
{
    const size_t width = list_kept(whole->data, NULL);
    size_t *columns = OCK_NEW(&null->arena, size_t, width);
    ock_moments *moments = OCK_NEW(&null->arena, ock_moments, width);
    double *matrix = OCK_NEW_DENSE(&null->arena, double, whole->count *(width + 1));
    OCK_CHECK_MEMORY(&null->arena, error);
    list_kept(whole->data, columns);
    const ock_block kept = {.width = width, .columns = columns};
    OCK_TRY(drop_incomplete(whole, kept, null, error));
    const ock_sample *sample = &null->sample;
    const size_t n = sample->count;
    OCK_TRY(ock_sample_moments(sample, kept, 1, moments, error));
    for (size_t j = 0; j < width; j++)
        ock_sample_tile(sample, (ock_block){.count = n, .width = 1, .first = columns[j]},
                        &moments[j].mean, NULL, NULL, matrix + j * n, n);
    const double *response =
        ock_sample_read(sample, ock_response_column(sample), 0, n, matrix + width * n);
    return ock_dataset_of_matrix(n, width, matrix, response, whole->data->family, &null->arena,
                                 &null->kept, error);
}

/* Fills Z in `basis`, which is [Z r], column-major by position, and sets `order`. */
static ock_status orthogonalise(ock_null *null, double *basis, ock_error *error)
{
    const size_t n = null->sample.count;
    const ock_sample kept = {.data = &null->kept, .count = n, .weights = null->working.weights};
    OCK_SCOPED(ock_arena, scratch);
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(&kept, NULL, null->kept.column_count, 1, &scratch, &part, error));
    null->order = part.width + 1;
    null->weight = part.weight;
    for (size_t i = 0; i < n; i++)
        basis[i] = 1;
    for (size_t j = 0; j < part.width; j++)
        part.lengths[j] = sqrt(part.weight) / part.lengths[j];
    ock_sample_tile(&kept, (ock_block){.count = n, .width = part.width, .columns = part.columns},
                    part.centres, part.lengths, NULL, basis + n, n);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)n,
                (int)part.width, 1, part.r, (int)part.height, basis + n, (int)n);
    return OCK_OK;
}

static double weighted_dot(const ock_sample *sample, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < sample->count; i++)
        sum += ock_sample_weight(sample, i) * a[i] * b[i];
    return sum;
}

static ock_status fit_linear(ock_null *null, double *basis, ock_error *error)
{
    const ock_sample *sample = &null->sample;
    const size_t n = sample->count;
    null->working = *sample;
    OCK_TRY(orthogonalise(null, basis, error));
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_moments response = kernels->moments(n, null->kept.response, sample->weights);
    double *residual = basis + null->order * n;
    kernels->standardise(n, null->kept.response, response.mean, 1, NULL, residual);
    for (const double *z = basis; z != residual; z += n)
        cblas_daxpy((int)n, -weighted_dot(sample, z, residual) / null->weight, z, 1, residual, 1);
    null->is_sound =
        weighted_dot(sample, residual, residual) > OCK_ALIASED * OCK_ALIASED * response.squares;
    return OCK_OK;
}

static ock_status fit_logistic(ock_null *null, double *basis, ock_error *error)
{
    const size_t n = null->sample.count;
    const ock_sample kept = {.data = &null->kept, .count = n, .weights = null->sample.weights};
    OCK_TRY(ock_glm_fit(&kept, NULL, null->kept.column_count, (ock_glm_options){0}, 0, &null->fit,
                        error));
    const ock_model *model = &null->fit.models[0];
    if (model->flags)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    double *weights = OCK_NEW(&null->arena, double, n), *scores = OCK_NEW(&scratch, double, n);
    null->linear = OCK_NEW(&null->arena, double, n);
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_CHECK_MEMORY(&scratch, error);
    ock_predict_linear(model, &kept, null->linear);
    (*OCK_ISA_PICK(ock_logit))(n, null->linear, null->kept.response, kept.weights, scores, weights);
    for (size_t i = 0; i < n; i++)
        weights[i] = fmax(weights[i], 1e-200);
    null->working = null->sample;
    null->working.weights = weights;
    OCK_TRY(orthogonalise(null, basis, error));
    for (size_t i = 0; i < n; i++)
        basis[null->order * n + i] = scores[i] / weights[i];
    null->is_sound = null->order == model->size + 1;
    return OCK_OK;
}

static ock_status weigh(ock_null *null, const double *columns, ock_error *error)
{
    const ock_sample *sample = &null->working;
    const size_t n = sample->count, rows = sample->data->rows, order = null->order;
    const size_t width = null->width = ock_round_up(order + 1, 4);
    null->cross = OCK_NEW(&null->arena, double, width *width);
    null->factor = OCK_NEW(&null->arena, double, width *width);
    null->weighted = OCK_NEW_DENSE(&null->arena, double, n *order);
    null->rooted = OCK_NEW_DENSE(&null->arena, double, rows *width);
    null->copies = OCK_NEW(&null->arena, size_t, rows);
    OCK_CHECK_MEMORY(&null->arena, error);
    double pooled = 0;
    for (size_t i = 0; i < n; i++) {
        const size_t row = ock_sample_row(sample, i);
        const double weight = ock_sample_weight(sample, i);
        pooled = null->copies[row]++ ? pooled + weight : weight;
        const double root = sqrt(pooled);
        for (size_t j = 0; j <= order; j++)
            null->rooted[row * width + j] = root * columns[j * n + i];
        for (size_t j = 0; j < order; j++)
            null->weighted[j * n + i] = weight * columns[(j + 1) * n + i];
    }
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, (int)rows, 1, null->rooted,
                (int)width, 0, null->cross, (int)width);
    memcpy(null->factor, null->cross, width * width * sizeof(double));
    null->is_sound =
        OCK_ISA_PICK(ock_downdate)->factor(width, order, null->weight / 2, null->factor);
    return OCK_OK;
}

/* With weights, the tallies would not give the number of rows. */
static ock_status prepare_for_counts(ock_null *null, ock_error *error)
{
    const ock_sample *sample = &null->sample;
    if (sample->weights)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *in_class = OCK_NEW(&scratch, uint32_t, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (int event = 0; event < 2; event++) {
        ock_sample part;
        for (size_t i = 0; i < sample->count; i++)
            in_class[i] = null->kept.response[i] == event;
        OCK_TRY(ock_sample_take(sample, in_class, &scratch, &part, error));
        OCK_TRY(ock_sample_packed_rows(&part, &null->arena, &null->classes[event], error));
    }
    return OCK_OK;
}

/* Fixed point would lose the rows of small weight, so it is only for rows without weights. */
static ock_status prepare_digits(ock_null *null, ock_error *error)
{
    const ock_digit_kernels *kernels = OCK_ISA_PICK(ock_by_digits);
    if (!kernels->multiply || null->working.weights)
        return OCK_OK;
    const size_t count = ock_ceil_div(null->packed_vectors.rows, 4 * (size_t)OCK_DIGIT_BYTES);
    ock_digit_chunk *chunks = OCK_NEW(&null->arena, ock_digit_chunk, count);
    OCK_CHECK_MEMORY(&null->arena, error);
    null->digits = kernels->write(null->packed_vectors, chunks);
    return OCK_OK;
}

static ock_status prepare_for_genotypes(ock_null *null, ock_error *error)
{
    const ock_sample *sample = &null->working;
    const size_t n = sample->count, rows = sample->data->rows;
    const size_t width = ock_round_up(null->order, 4);
    double *values = OCK_NEW_DENSE(&null->arena, double, (rows + OCK_CALLS_PER_WORD) * width);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < null->order; j++)
            values[ock_sample_row(sample, i) * width + j] += null->weighted[j * n + i];
    null->packed_vectors = (ock_row_vectors){rows, width, values};
    if (null->order == 1)
        OCK_TRY(null->linear ? prepare_for_counts(null, error) : prepare_digits(null, error));
    return ock_sample_packed_rows(sample, &null->arena, &null->packed_rows, error);
}

static ock_status prepare_for_shifts(ock_null *null, const double *basis, ock_error *error)
{
    const size_t n = null->sample.count, size = (null->order + 1) * OCK_SHIFT_CHUNK;
    null->chunks = OCK_NEW(&null->arena, float, ock_ceil_div(n, OCK_SHIFT_CHUNK) * size);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t i = 0; i < n; i++) {
        float *row = null->chunks + i / OCK_SHIFT_CHUNK * size + i % OCK_SHIFT_CHUNK;
        const double weight = null->working.weights[i] / null->weight * (double)n;
        row[0] = weight > 1e-15 ? (float)weight : 0; /* subnormal products would be slow */
        row[OCK_SHIFT_CHUNK] = (float)tanh(null->linear[i] / 2);
        for (size_t j = 1; j < null->order; j++)
            row[(j + 1) * OCK_SHIFT_CHUNK] = (float)basis[j * n + i];
    }
    return OCK_OK;
}

ock_status ock_null_build(const ock_sample *sample, ock_null *null, ock_error *error)
{
    const ock_dataset *data = sample->data;
    OCK_TRY(gather_kept(sample, null, error));
    OCK_SCOPED(ock_arena, scratch);
    double *basis =
        OCK_NEW_DENSE(&scratch, double, null->sample.count *(null->kept.column_count + 2));
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(data->family == OCK_BINOMIAL ? fit_logistic(null, basis, error)
                                         : fit_linear(null, basis, error));
    if (!null->is_sound)
        return OCK_OK;
    OCK_TRY(weigh(null, basis, error));
    if (ock_has_genotypes(data))
        OCK_TRY(prepare_for_genotypes(null, error));
    return null->linear ? prepare_for_shifts(null, basis, error) : OCK_OK;
}
