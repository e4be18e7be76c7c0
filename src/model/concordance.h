/* How well a survival model orders the times. */
#ifndef OCK_MODEL_CONCORDANCE_H
#define OCK_MODEL_CONCORDANCE_H

#include "data/sample.h"
#include "model/path.h"

/* Harrell's C (Harrell et al. 1982), as R's concordance(): of the pairs in one stratum where a row
 * is known to outlast another's event, the weighted share in which it has the lower predictor, a
 * tie counting a half. NaN without such pairs. O(n size + n log n). */
ock_status ock_concordance(const ock_model *model, const ock_sample *sample, double *concordance,
                           ock_error *error);

#endif
