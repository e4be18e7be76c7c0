#include "model/approximation.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/derivatives.h"
#include "model/predict.h"

/* Of a row's weight: keeps its working response finite. */
static const double LEAST_CURVATURE = 1e-10;
/* A pivot below this share of its diagonal entry is that of an aliased column. */
static const double ALIASED_PIVOT = 1e-10;

/* The linear predictors are left without the offset. */
static ock_status differentiate(const ock_sample *sample, const ock_model *model, ock_arena *arena,
                                ock_row_derivatives *at, ock_error *error)
{
    OCK_TRY(ock_row_derivatives_at(sample, model, arena, at, error));
    ock_predict_columns(model, sample, at->linear);
    return OCK_OK;
}

/* The predictors of `data` as a linear problem that is scored as the likelihood is. */
static ock_dataset *linear_dataset(const ock_dataset *data, const ock_scorer *scorer,
                                   ock_arena *arena)
{
    ock_scorer single = *scorer;
    single.blocks = 1;
    const ock_dataset made = {.rows = data->rows,
                              .column_count = data->column_count,
                              .term_count = data->term_count,
                              .columns = data->columns,
                              .terms = data->terms,
                              .bank = data->bank,
                              .family = OCK_GAUSSIAN,
                              .scorer = ock_arena_copy(arena, &single, 1, sizeof single),
                              .candidates = data->candidates,
                              .imputes = data->imputes};
    return ock_arena_copy(arena, &made, 1, sizeof made);
}

ock_status ock_approximate_by_row(const ock_sample *sample, const ock_model *model,
                                  const ock_scorer *scorer, ock_arena *arena, ock_sample *working,
                                  ock_error *error)
{
    ock_row_derivatives at;
    OCK_TRY(differentiate(sample, model, arena, &at, error));
    ock_dataset *data = linear_dataset(sample->data, scorer, arena);
    double *response = OCK_NEW(arena, double, sample->data->rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        at.curvatures[i] = fmax(at.curvatures[i], LEAST_CURVATURE * ock_sample_weight(sample, i));
        response[ock_sample_row(sample, i)] = at.linear[i] + at.residuals[i] / at.curvatures[i];
    }
    data->response = response;
    *working = (ock_sample){data, sample->count, sample->rows, at.curvatures, .gram = NULL};
    return OCK_OK;
}

/* The coefficients are the intercepts, if any, and then each column's. The upper triangle of
 * `cross` gets their Hessian, and its last column the right-hand side of Newton's equations. */
static ock_status form_equations(const ock_sample *sample, const ock_row_derivatives *at,
                                 size_t blocks, size_t order, double *cross, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = sample->data;
    const size_t rows = sample->count, p = data->column_count, width = (order - 1) / blocks;
    const size_t length = rows * ock_predictors(data->classes), skipped = length - rows * blocks;
    double *columns = OCK_NEW(&arena, double, rows *width), *centres = OCK_NEW(&arena, double, p);
    double *in = OCK_NEW(&arena, double, length), *out = OCK_NEW(&arena, double, length);
    ock_moments *moments = OCK_NEW(&arena, ock_moments, p);
    OCK_CHECK_MEMORY(&arena, error);
    const ock_block all = {.count = rows, .width = p};
    OCK_TRY(ock_sample_moments(sample, all, 1, moments, error));
    for (size_t j = 0; j < p; j++)
        centres[j] = moments[j].mean;
    for (size_t i = 0; width > p && i < rows; i++)
        columns[i] = 1;
    ock_sample_tile(sample, all, centres, NULL, NULL, columns + (width - p) * rows, rows);
    for (size_t c = 0; c < order; c++) {
        const bool is_last = c + 1 == order;
        memset(in, 0, length * sizeof *in);
        if (!is_last)
            memcpy(in + skipped + c % blocks * rows, columns + c / blocks * rows,
                   rows * sizeof *in);
        ock_hessian_apply(data->family, &at->targets, at->curvatures, is_last ? at->linear : in,
                          out);
        cblas_daxpy((int)length, is_last, at->residuals, 1, out, 1);
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)blocks, (int)width, (int)rows, 1,
                    out + skipped, (int)rows, columns, (int)rows, 0, cross + c * order,
                    (int)blocks);
    }
    return OCK_OK;
}

/* Cholesky's method on all but the last diagonal entry. An aliased column gets a row of zeros. */
static void factor_in_place(size_t order, double *cross)
{
    for (size_t j = 0; j < order; j++) {
        double *column = cross + j * order;
        for (size_t i = 0; i < j; i++) {
            const double *earlier = cross + i * order;
            const double left = column[i] - cblas_ddot((int)i, earlier, 1, column, 1);
            column[i] = earlier[i] > 0 ? left / earlier[i] : 0;
        }
        const double pivot = column[j] - cblas_ddot((int)j, column, 1, column, 1);
        column[j] = pivot > ALIASED_PIVOT * column[j] ? sqrt(pivot) : 0;
    }
}

static void widen_terms(ock_dataset *data, size_t blocks, const double *values, ock_arena *arena)
{
    ock_column *columns = OCK_NEW(arena, ock_column, data->column_count * blocks);
    ock_term *terms = ock_arena_copy(arena, data->terms, data->term_count, sizeof *terms);
    if (arena->failed)
        return;
    data->column_count *= blocks;
    for (size_t j = 0; j < data->column_count; j++) {
        columns[j] = data->columns[j / blocks];
        columns[j].values = values + j * data->rows;
    }
    for (size_t t = 0; t < data->term_count; t++) {
        terms[t].first *= blocks;
        terms[t].width *= blocks;
    }
    data->columns = columns;
    data->terms = terms;
}

/* Each row of the factor is taken with both signs, so that an intercept has nothing to fit. */
ock_status ock_approximate_in_full(const ock_sample *sample, const ock_model *model,
                                   const ock_scorer *scorer, ock_arena *arena, ock_sample *working,
                                   ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t blocks = ock_max(model->classes, 2) - 1;
    const size_t intercepts = sample->data->family->shift_invariant ? 0 : blocks;
    const size_t kept = sample->data->column_count * blocks + 1, order = intercepts + kept;
    double *cross = OCK_NEW(&scratch, double, order *order);
    double *values = OCK_NEW(arena, double, 2 * kept * kept);
    ock_dataset *data = linear_dataset(sample->data, scorer, arena);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    ock_row_derivatives at;
    OCK_TRY(differentiate(sample, model, &scratch, &at, error));
    OCK_TRY(form_equations(sample, &at, blocks, order, cross, error));
    factor_in_place(order, cross);
    cross[order * order - 1] = sqrt((double)sample->count); /* any RSS above 0 would do */
    for (size_t j = 0; j < kept; j++)
        for (size_t i = 0; i <= j; i++) {
            double *pair = values + 2 * (j * kept + i);
            pair[0] = M_SQRT1_2 * cross[(intercepts + j) * order + intercepts + i];
            pair[1] = -pair[0];
        }
    data->rows = 2 * kept;
    data->bank = NULL;
    data->imputes = false;
    data->response = values + (kept - 1) * data->rows;
    widen_terms(data, blocks, values, arena);
    OCK_CHECK_MEMORY(arena, error);
    *working = (ock_sample){.data = data, .count = data->rows};
    return OCK_OK;
}
