#include "select/screen/basis.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/shift.h"
#include "model/least_squares.h"

/* Quantising a column is repaid by this many responses. Beyond that many rows, its error bound
 * would let too many tests through. */
enum { FEWEST_TO_QUANTISE = 96, MOST_QUANTISED_ROWS = 50000 };

/* Fills Z, and sets `order` and `weight`. */
static ock_status orthogonalise(const ock_null *null, ock_basis *basis, ock_error *error)
{
    const size_t n = null->sample.count;
    const ock_sample kept = {.data = &null->kept, .count = n, .weights = basis->working.weights};
    OCK_SCOPED(ock_arena, scratch);
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(&kept, NULL, null->kept.column_count, 1, &scratch, &part, error));
    basis->order = part.width + 1;
    basis->weight = part.weight;
    for (size_t i = 0; i < n; i++)
        basis->columns[i] = 1;
    for (size_t j = 0; j < part.width; j++)
        part.lengths[j] = sqrt(part.weight) / part.lengths[j];
    ock_sample_tile(&kept, (ock_block){.count = n, .width = part.width, .columns = part.columns},
                    part.centres, part.lengths, NULL, basis->columns + n, n);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)n,
                (int)part.width, 1, part.r, (int)part.height, basis->columns + n, (int)n);
    return OCK_OK;
}

/* Sets `weighted` for `count` of the columns from `first`, which is not the constant. */
static void weigh_columns(ock_basis *basis, size_t first, size_t count)
{
    const size_t n = basis->working.count;
    for (size_t j = first; j < first + count; j++)
        OCK_ISA_PICK(ock_columns)
            ->standardise(n, basis->columns + j * n, 0, 1, basis->working.weights,
                          basis->weighted + (j - 1) * n);
}

static void project_out(ock_basis *basis, size_t responses, double *slopes)
{
    const int n = (int)basis->working.count, order = (int)basis->order, count = (int)responses;
    const size_t start = basis->order * basis->working.count;
    weigh_columns(basis, basis->order, responses);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, order, count, n, 1 / basis->weight,
                basis->columns, n, basis->weighted + start - n, n, 0, slopes, order);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, count, order, -1, basis->columns, n,
                slopes, order, 1, basis->columns + start, n);
}

/* The second projection leaves Z'WR at the rounding of R, not that of the responses. */
static ock_status find_linear_residuals(ock_null *null, ock_basis *basis, ock_error *error)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_sample *sample = &null->sample;
    const size_t n = sample->count, count = null->response_count;
    OCK_TRY(orthogonalise(null, basis, error));
    double *slopes = OCK_NEW(&null->arena, double, basis->order *count);
    basis->lengths = OCK_NEW(&null->arena, double, count);
    basis->root_weights = (double *)ock_sample_root_weights(sample, &null->arena);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t m = 0; m < count; m++) {
        double *residual = basis->columns + (basis->order + m) * n;
        for (size_t i = 0; i < n; i++)
            residual[i] = ock_null_response(null, m)->values[ock_sample_row(sample, i)];
        const ock_moments response = kernels->moments(n, residual, sample->weights);
        kernels->standardise(n, residual, response.mean, response.squares > 0, NULL, residual);
        basis->lengths[m] = sqrt(response.squares);
    }
    project_out(basis, count, slopes);
    project_out(basis, count, slopes);
    for (size_t m = 0; m < count; m++) {
        double *residual = basis->columns + (basis->order + m) * n;
        const double length = sqrt(kernels->moments(n, residual, sample->weights).squares);
        basis->lengths[m] = length > OCK_ALIASED * basis->lengths[m] ? length : 0;
        cblas_dscal((int)n, basis->lengths[m] > 0 ? 1 / length : 0, residual, 1);
    }
    return OCK_OK;
}

static ock_status find_logistic_residuals(ock_null *null, ock_basis *basis, ock_error *error)
{
    const ock_sample kept = ock_null_kept(null);
    const size_t n = kept.count;
    OCK_SCOPED(ock_arena, scratch);
    double *weights = OCK_NEW(&null->arena, double, n), *scores = OCK_NEW(&scratch, double, n);
    const ock_targets targets = ock_sample_targets(&kept, &scratch);
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_CHECK_MEMORY(&scratch, error);
    null->kept.family->evaluate(&targets, null->linear, scores, weights);
    for (size_t i = 0; i < n; i++)
        weights[i] = fmax(weights[i], 1e-200);
    basis->working.weights = weights;
    OCK_TRY(orthogonalise(null, basis, error));
    for (size_t i = 0; i < n; i++)
        basis->columns[basis->order * n + i] = scores[i] / weights[i];
    return OCK_OK;
}

/* √W times `count` of the columns from `first`, by dataset row. NULL when memory has run out. */
static double *root_by_row(const ock_basis *basis, size_t first, size_t count, size_t width,
                           ock_arena *arena)
{
    const ock_sample *sample = &basis->working;
    double *rooted = OCK_NEW_DENSE(arena, double, sample->data->rows *width), pooled = 0;
    for (size_t i = 0; rooted && i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        const bool repeats = i > 0 && row == ock_sample_row(sample, i - 1);
        pooled = (repeats ? pooled : 0) + ock_sample_weight(sample, i);
        const double root = sqrt(pooled);
        for (size_t j = 0; j < count; j++)
            rooted[row * width + j] = root * basis->columns[(first + j) * sample->count + i];
    }
    return rooted;
}

static ock_status form_cross_products(ock_null *null, ock_basis *basis, ock_error *error)
{
    const size_t rows = null->sample.data->rows, count = null->response_count;
    const size_t width = basis->width = ock_round_up(basis->order + 1, 4);
    basis->cross = OCK_NEW(&null->arena, double, width *width);
    basis->factor = OCK_NEW(&null->arena, double, width *width);
    basis->copies = OCK_NEW(&null->arena, size_t, rows);
    basis->rooted = root_by_row(basis, 0, basis->order + 1, width, &null->arena);
    if (basis->lengths) {
        const size_t stride = ock_round_up(count, OCK_RESPONSE_LANES);
        basis->residuals = (ock_row_vectors){
            rows, stride, root_by_row(basis, basis->order, count, stride, &null->arena)};
    }
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t i = 0; i < null->sample.count; i++)
        basis->copies[ock_sample_row(&null->sample, i)]++;
    weigh_columns(basis, 1, basis->order - 1 + count);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, (int)rows, 1, basis->rooted,
                (int)width, 0, basis->cross, (int)width);
    memcpy(basis->factor, basis->cross, width * width * sizeof(double));
    return OCK_OK;
}

static ock_status prepare_quantised(ock_null *null, ock_basis *basis, ock_error *error)
{
    const size_t n = null->sample.count, count = null->response_count;
    if (null->plan->report_below == 0 || null->plan->positions || count < FEWEST_TO_QUANTISE ||
        n > MOST_QUANTISED_ROWS || !ock_fast_path("screen.quantised"))
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    int16_t *column = OCK_NEW(&scratch, int16_t, ock_sieve_rows(n));
    basis->quantised = OCK_NEW_DENSE(&null->arena, int16_t,
                                     ock_sieve_rows(n) * ock_round_up(count, OCK_SIEVE_PANEL));
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t m = 0; m < count; m++) {
        OCK_ISA_PICK(ock_sieve)->quantise(n, basis->columns + (basis->order + m) * n,
                                          basis->root_weights, 1, column);
        ock_sieve_place(n, column, m, basis->quantised);
    }
    return OCK_OK;
}

static ock_status prepare_by_row(ock_null *null, ock_basis *basis, ock_error *error)
{
    const ock_sample *sample = &basis->working;
    const size_t n = sample->count, rows = sample->data->rows;
    const size_t width = ock_round_up(basis->product_count, 4);
    double *values = OCK_NEW_DENSE(&null->arena, double, (rows + OCK_CALLS_PER_WORD) * width);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < basis->product_count; j++)
            values[ock_sample_row(sample, i) * width + j] += basis->weighted[j * n + i];
    basis->by_row = (ock_row_vectors){rows, width, values};
    return OCK_OK;
}

/* With weights, the tallies would not give the number of rows. */
static ock_status prepare_counts(ock_null *null, ock_basis *basis, ock_error *error)
{
    const ock_sample *sample = &null->sample;
    if (sample->weights || null->kept.offset || !ock_fast_path("screen.counts"))
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *in_class = OCK_NEW(&scratch, uint32_t, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (int event = 0; event < 2; event++) {
        ock_sample part;
        for (size_t i = 0; i < sample->count; i++)
            in_class[i] = null->kept.response[i] == event;
        OCK_TRY(ock_sample_take(sample, in_class, &scratch, &part, error));
        OCK_TRY(ock_packed_open(&part, &null->arena, &basis->classes[event], error));
    }
    return OCK_OK;
}

static ock_status prepare_for_bank(ock_null *null, ock_basis *basis, ock_error *error)
{
    const ock_dataset *data = null->sample.data;
    const bool all_at_once = !basis->lengths || !(basis->quantised || null->plan->positions);
    basis->product_count = basis->order - 1 + (all_at_once ? null->response_count : 1);
    if (all_at_once && (ock_has_genotypes(data) || ock_has_nonzeros(data)))
        OCK_TRY(prepare_by_row(null, basis, error));
    if (!ock_has_genotypes(data))
        return OCK_OK;
    if (!basis->lengths && basis->order == 1)
        OCK_TRY(prepare_counts(null, basis, error));
    const ock_sample plain = {data, null->sample.count, null->sample.rows, .weights = NULL};
    OCK_TRY(ock_packed_open(&plain, &null->arena, &basis->plain, error));
    return ock_packed_open(&basis->working, &null->arena, &basis->packed, error);
}

static ock_status prepare_for_shifts(ock_null *null, ock_basis *basis, ock_error *error)
{
    const size_t n = null->sample.count, size = (basis->order + 1) * OCK_SHIFT_CHUNK;
    basis->chunks = OCK_NEW(&null->arena, float, ock_ceil_div(n, OCK_SHIFT_CHUNK) * size);
    OCK_CHECK_MEMORY(&null->arena, error);
    for (size_t i = 0; i < n; i++) {
        float *row = basis->chunks + i / OCK_SHIFT_CHUNK * size + i % OCK_SHIFT_CHUNK;
        const double weight = basis->working.weights[i] / basis->weight * (double)n;
        row[0] = weight > 1e-15 ? (float)weight : 0; /* subnormal products would be slow */
        row[OCK_SHIFT_CHUNK] = (float)tanh(null->linear[i] / 2);
        for (size_t j = 1; j < basis->order; j++)
            row[(j + 1) * OCK_SHIFT_CHUNK] = (float)basis->columns[j * n + i];
    }
    return OCK_OK;
}

/* It is unless the kept columns are so collinear that Z has lost some of its orthogonality. */
static bool has_diagonal_factor(const ock_basis *basis)
{
    const double rounding = 4e-15;
    for (size_t i = 0; i < basis->order; i++)
        for (size_t j = i + 1; j < basis->order; j++)
            if (fabs(basis->cross[i * basis->width + j]) > rounding * basis->weight)
                return false;
    return true;
}

ock_status ock_basis_build(ock_null *null, ock_error *error)
{
    const bool is_linear = null->kept.family->quadratic;
    const size_t n = null->sample.count, most = null->kept.column_count + null->response_count;
    ock_basis *basis = OCK_NEW(&null->arena, ock_basis, 1);
    OCK_CHECK_MEMORY(&null->arena, error);
    *basis = (ock_basis){.working = null->sample,
                         .columns = OCK_NEW_DENSE(&null->arena, double, n *(most + 1)),
                         .weighted = OCK_NEW_DENSE(&null->arena, double, n *most)};
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_TRY(is_linear ? find_linear_residuals(null, basis, error)
                      : find_logistic_residuals(null, basis, error));
    if (!is_linear && basis->order != null->fit.models->size + 1)
        return OCK_OK;
    OCK_TRY(form_cross_products(null, basis, error));
    if (!OCK_ISA_PICK(ock_downdate)
             ->factor(basis->width, basis->order, basis->weight / 2, basis->factor))
        return OCK_OK;
    basis->is_diagonal = has_diagonal_factor(basis);
    OCK_TRY(is_linear ? prepare_quantised(null, basis, error)
                      : prepare_for_shifts(null, basis, error));
    null->basis = basis;
    return prepare_for_bank(null, basis, error);
}
