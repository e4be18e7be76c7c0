#include "model/derivatives.h"

#include "model/predict.h"

ock_status ock_row_derivatives_at(const ock_sample *sample, const ock_model *model,
                                  ock_arena *arena, ock_row_derivatives *at, ock_error *error)
{
    ock_family family = sample->data->family;
    const size_t length = sample->count * ock_predictors(model->classes);
    at->targets = ock_sample_targets(sample, arena);
    at->targets.theta = model->theta;
    at->linear = OCK_NEW(arena, double, length);
    at->residuals = OCK_NEW(arena, double, length);
    at->curvatures = OCK_NEW(arena, double, ock_curvature_size(family, &at->targets));
    OCK_CHECK_MEMORY(arena, error);
    ock_predict_linear(model, sample, at->linear);
    family->evaluate(&at->targets, at->linear, at->residuals, at->curvatures);
    return OCK_OK;
}
