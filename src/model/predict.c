#include "model/predict.h"

#include <math.h>

#include "base/util.h"

enum { CHUNK = 1024 };

static void predict_chunk(const ock_model *model, const ock_sample *sample, size_t start,
                          size_t count, double *linear)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    double scratch[CHUNK];
    for (size_t i = 0; i < count; i++)
        linear[i] = model->level;
    for (size_t j = 0; j < model->size; j++)
        kernels->accumulate(count,
                            ock_sample_read(sample, model->columns[j], start, count, scratch),
                            model->centres[j], model->slopes[j], linear);
}

void ock_predict_columns(const ock_model *model, const ock_sample *sample, double *linear)
{
    for (size_t k = 0; k < ock_predictors(model->classes); k++, linear += sample->count) {
        const ock_model own = ock_model_of_class(model, k);
        for (size_t start = 0; start < sample->count; start += CHUNK)
            predict_chunk(&own, sample, start, ock_min(CHUNK, sample->count - start),
                          linear + start);
    }
}

void ock_predict_linear(const ock_model *model, const ock_sample *sample, double *linear)
{
    ock_predict_columns(model, sample, linear);
    for (size_t i = 0; sample->data->offset && i < sample->count; i++)
        linear[i] += sample->data->offset[ock_sample_row(sample, i)];
}

double ock_mean_response(ock_family family, double linear)
{
    return family->mean(linear);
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
