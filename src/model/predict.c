#include "model/predict.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

enum { CHUNK = 1024 };

static void predict_chunk(const ock_model *model, const ock_sample *sample, size_t start,
                          size_t count, bool without_sparse, double *linear)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    double scratch[CHUNK];
    for (size_t i = 0; i < count; i++)
        linear[i] = model->level;
    for (size_t j = 0; j < model->size; j++)
        if (!without_sparse || !ock_sample_nonzeros(sample, model->columns[j]).rows)
            kernels->accumulate(count,
                                ock_sample_read(sample, model->columns[j], start, count, scratch),
                                model->centres[j], model->slopes[j], linear);
}

/* Adds the part of the sparse columns. `by_row` is scratch for each row of the dataset. */
static void add_sparse(const ock_model *model, const ock_sample *sample, double *by_row,
                       double *linear)
{
    double at_zero = 0;
    memset(by_row, 0, sample->data->rows * sizeof *by_row);
    for (size_t j = 0; j < model->size; j++) {
        const ock_nonzeros entries = ock_sample_nonzeros(sample, model->columns[j]);
        const double slope = model->slopes[j], centre = model->centres[j];
        at_zero -= entries.rows ? slope * centre : 0;
        for (size_t e = 0; entries.rows && e < entries.count; e++)
            by_row[entries.rows[e]] +=
                slope * (isnan(entries.values[e]) ? centre : entries.values[e]);
    }
    for (size_t i = 0; i < sample->count; i++)
        linear[i] += at_zero + by_row[ock_sample_row(sample, i)];
}

void ock_predict_columns(const ock_model *model, const ock_sample *sample, double *linear)
{
    OCK_SCOPED(ock_arena, arena);
    double *by_row =
        ock_has_nonzeros(sample->data) ? OCK_NEW(&arena, double, sample->data->rows) : NULL;
    for (size_t k = 0; k < ock_predictors(model->classes); k++, linear += sample->count) {
        const ock_model own = ock_model_of_class(model, k);
        for (size_t start = 0; start < sample->count; start += CHUNK)
            predict_chunk(&own, sample, start, ock_min(CHUNK, sample->count - start),
                          by_row != NULL, linear + start);
        if (by_row)
            add_sparse(&own, sample, by_row, linear);
    }
}

void ock_predict_linear(const ock_model *model, const ock_sample *sample, double *linear)
{
    ock_predict_columns(model, sample, linear);
    for (size_t i = 0; sample->data->offset && i < sample->count; i++)
        linear[i] += sample->data->offset[ock_sample_row(sample, i)];
}

/* The mean squared error as a quadratic form, or NaN if over five digits would cancel. */
static double error_from_gram(const ock_model *model, const ock_gram *gram)
{
    const size_t order = gram->order, last = order - 1;
    double squares = gram->cross[last * order + last], scale = sqrt(squares);
    double bias = gram->means[last] - model->level;
    for (size_t j = 0; j < model->size; j++) {
        const size_t column = model->columns[j];
        const double *products = gram->cross + column * order, slope = model->slopes[j];
        double others = -products[last];
#pragma omp simd reduction(+ : others)
        for (size_t i = 0; i < j; i++)
            others += model->slopes[i] * products[model->columns[i]];
        squares += slope * (2 * others + slope * products[column]);
        scale += fabs(slope) * sqrt(products[column]);
        bias -= slope * (gram->means[column] - model->centres[j]);
    }
    return squares > 1e-5 * scale * scale ? squares / gram->weight + bias * bias : NAN;
}

double ock_mean_loss(const ock_model *model, const ock_sample *sample)
{
    const ock_dataset *data = sample->data;
    if (sample->gram && data->family->quadratic && !data->imputes) {
        const double quick = error_from_gram(model, sample->gram);
        if (!isnan(quick))
            return quick;
    }
    OCK_SCOPED(ock_arena, arena);
    ock_targets targets = ock_sample_targets(sample, &arena);
    targets.theta = model->theta;
    double *linear = OCK_NEW(&arena, double, sample->count *ock_predictors(model->classes));
    double *curvatures = OCK_NEW(&arena, double, ock_curvature_size(data->family, &targets));
    if (arena.failed)
        return NAN;
    ock_predict_linear(model, sample, linear);
    return data->family->evaluate(&targets, linear, linear, curvatures) /
           ock_sample_total_weight(sample);
}
