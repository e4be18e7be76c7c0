#include "model/dispersion.h"

#include <math.h>

#include "model/predict.h"
#include "prob/tails.h"

/* Under a canonical link a row's curvature is its weighted variance. */
ock_status ock_dispersion_of(const ock_model *model, const ock_sample *sample,
                             ock_dispersion *dispersion, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_targets targets = ock_sample_targets(sample, &arena);
    double *residuals = OCK_NEW(&arena, double, sample->count);
    double *variances = OCK_NEW(&arena, double, sample->count), pearson = 0;
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, sample, residuals);
    sample->data->family->evaluate(&targets, residuals, residuals, variances);
    for (size_t i = 0; i < sample->count; i++)
        pearson += variances[i] > 0 ? residuals[i] * residuals[i] / variances[i] : 0;
    const double df = (double)sample->count - (double)model->size - 1;
    *dispersion = df > 0
                      ? (ock_dispersion){pearson / df, df, exp(ock_chi_squared_log_p(pearson, df))}
                      : (ock_dispersion){NAN, 0, NAN};
    return OCK_OK;
}
