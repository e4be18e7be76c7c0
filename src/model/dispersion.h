/* Whether counts vary more than their family allows. */
#ifndef OCK_MODEL_DISPERSION_H
#define OCK_MODEL_DISPERSION_H

#include "data/sample.h"
#include "model/path.h"

typedef struct {
    double estimate; /* Pearson's statistic over its degrees of freedom; NaN if there are none */
    double df, p;    /* of its chi-squared test */
} ock_dispersion;

/* Of an unpenalised model, in a family that `can_overdisperse`. O(n size). */
ock_status ock_dispersion_of(const ock_model *model, const ock_sample *sample,
                             ock_dispersion *dispersion, ock_error *error);

static inline bool ock_is_overdispersed(ock_dispersion dispersion)
{
    return dispersion.p < 0.05;
}

#endif
