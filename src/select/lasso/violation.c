#include "select/lasso/violation.h"

#include <math.h>

#include "columns/view.h"
#include "model/predict.h"
#include "penalty/penalty.h"

/* Only the linear predictor is a small sum of large terms, so only it needs extended precision. It
 * is taken from `origin`, which may be NULL for 0. */
static void predict_precisely(const ock_sample *sample, const ock_model *model,
                              const double *origin, long double *sums, double *linear)
{
    const double *offset = sample->data->offset;
    for (size_t i = 0; i < sample->count; i++)
        sums[i] = (long double)model->level + (offset ? offset[ock_sample_row(sample, i)] : 0);
    for (size_t c = 0; c < model->size; c++) {
        const double *values = ock_sample_read(sample, model->columns[c], 0, sample->count, linear);
        const long double slope = model->slopes[c], centre = model->centres[c];
        for (size_t i = 0; i < sample->count; i++)
            if (!isnan(values[i]))
                sums[i] += slope * (values[i] - centre);
    }
    for (size_t i = 0; i < sample->count; i++)
        linear[i] = (double)(sums[i] - (origin ? origin[i] : 0));
}

/* By predictor, with the view's padding; NULL if memory has run out. */
static double *residuals_of(const ock_column_view *view, const ock_model *model)
{
    const ock_sample *sample = view->sample;
    ock_family family = sample->data->family;
    ock_targets targets = ock_sample_targets(sample, view->arena);
    double *linear = OCK_NEW(view->arena, double, view->length *ock_predictors(model->classes));
    double *curvatures = OCK_NEW(view->arena, double, ock_curvature_size(family, &targets));
    long double *sums = OCK_NEW(view->arena, long double, sample->count);
    const double *origin = family->quadratic ? targets.response : NULL;
    targets.response = origin ? OCK_NEW(view->arena, double, sample->count) : targets.response;
    targets.theta = model->theta;
    if (view->arena->failed)
        return NULL;
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        predict_precisely(sample, &own, origin, sums, linear + k * sample->count);
    }
    family->evaluate(&targets, linear, linear, curvatures);
    return linear;
}

/* Of one class's coefficients. Column p, after the last, is the intercept's. */
static double worst_violation(const ock_column_view *view, const ock_model *model, double lambda,
                              double alpha, double *residuals)
{
    const ock_dataset *data = view->sample->data;
    double worst = 0;
    for (size_t j = 0, next = 0; j < data->column_count + !data->family->quadratic; j++) {
        double score = 0;
        ock_view_dots(view, (ock_column_list){1, &j}, ock_one_vector(residuals), &score);
        score /= view->weight;
        const bool is_in = next < model->size && model->columns[next] == j;
        const double slope = is_in ? model->slopes[next++] : 0;
        const double beta = view->scales[j] > 0 ? slope / view->scales[j] : 0;
        const double strength = j < data->column_count ? lambda * data->columns[j].penalty : 0;
        const ock_block_penalty block = {1, strength * alpha, strength * (1 - alpha)};
        worst = fmax(worst, ock_elastic_net.violation(block, &beta, &score));
    }
    return worst;
}

/* Times and classes have no standard deviation that bears on the gradients. */
static double response_spread(const ock_column_view *view, double *scratch)
{
    const ock_sample *sample = view->sample;
    if (sample->data->family->survival || sample->data->classes)
        return 1;
    const double *response =
        ock_sample_read(sample, ock_response_column(sample), 0, sample->count, scratch);
    return sqrt(
        OCK_ISA_PICK(ock_columns)->moments(sample->count, response, sample->weights).squares /
        view->weight);
}

ock_status ock_lasso_measure_kkt(const ock_sample *sample, double alpha, ock_model *model,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_column_view view;
    OCK_TRY(ock_view_open(sample, 0, &arena, &view, error));
    double *residuals = residuals_of(&view, model), worst = 0;
    if (!residuals)
        return OCK_NO_MEMORY(error);
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        worst = fmax(worst, worst_violation(&view, &own, model->lambda, alpha,
                                            residuals + k * sample->count));
    }
    const double unit = model->lambda > 0 ? model->lambda : response_spread(&view, residuals);
    model->kkt = unit > 0 ? worst / unit : 0;
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}
