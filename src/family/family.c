#include "family/family.h"

#include "kernel/curved.h"

void ock_hessian_apply(ock_family family, const ock_targets *targets, const double *curvatures,
                       const double *in, double *out)
{
    if (ock_is_by_row(family))
        OCK_ISA_PICK(ock_curved)->multiply(targets->rows, curvatures, in, out);
    else
        family->hessian_apply(targets, curvatures, in, out);
}

static const double *from(const double *values, size_t start)
{
    return values ? values + start : NULL;
}

ock_targets ock_targets_slice(const ock_targets *targets, size_t start, size_t count)
{
    return (ock_targets){.rows = count,
                         .response = targets->response + start,
                         .weights = from(targets->weights, start),
                         .offset = from(targets->offset, start),
                         .trials = from(targets->trials, start),
                         .classes = targets->classes,
                         .theta = targets->theta,
                         .prepared = from(targets->prepared, start)};
}

double ock_targets_mean(const ock_targets *targets, const double *values)
{
    if (!values)
        return 0;
    double sum = 0, weight = 0;
#pragma omp simd reduction(+ : sum, weight)
    for (size_t i = 0; i < targets->rows; i++) {
        sum += ock_target_weight(targets, i) * values[i];
        weight += ock_target_weight(targets, i);
    }
    return sum / weight;
}
