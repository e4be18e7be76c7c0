#include "model/concordance.h"

#include "model/predict.h"
#include "model/ranked_pairs.h"

ock_status ock_concordance(const ock_model *model, const ock_sample *sample, double *concordance,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_targets times = ock_sample_targets(sample, &arena);
    double *linear = OCK_NEW(&arena, double, sample->count);
    double *influences = OCK_NEW(&arena, double, sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, sample, linear);
    return ock_concordant_share(&times, linear, concordance, influences, error);
}
