#include "linalg/secant.h"

#include <cblas.h>

#include "base/util.h"

bool ock_secant_record(ock_secant *secant, const double *step, const double *before,
                       const double *after)
{
    const size_t order = secant->order, slot = secant->count % OCK_SECANT_DEPTH;
    double curvature = 0;
    for (size_t j = 0; j < order; j++)
        curvature += step[j] * (before[j] - after[j]);
    if (!(curvature > 0))
        return false;
    double *own = ock_secant_step(secant, slot), *fall = ock_secant_fall(secant, slot);
    for (size_t j = 0; j < order; j++) {
        own[j] = step[j];
        fall[j] = before[j] - after[j];
    }
    secant->curvatures[slot] = curvature;
    secant->count++;
    return true;
}

void ock_secant_before(ock_secant *secant, double *vector)
{
    const int order = (int)secant->order;
    for (size_t age = 1; age <= ock_min(secant->count, OCK_SECANT_DEPTH); age++) {
        const size_t slot = (secant->count - age) % OCK_SECANT_DEPTH;
        const double *own = ock_secant_step(secant, slot), *fall = ock_secant_fall(secant, slot);
        secant->shares[slot] = cblas_ddot(order, own, 1, vector, 1) / secant->curvatures[slot];
        cblas_daxpy(order, -secant->shares[slot], fall, 1, vector, 1);
    }
}

void ock_secant_after(const ock_secant *secant, double *vector)
{
    const int order = (int)secant->order;
    for (size_t age = ock_min(secant->count, OCK_SECANT_DEPTH); age > 0; age--) {
        const size_t slot = (secant->count - age) % OCK_SECANT_DEPTH;
        const double *own = ock_secant_step(secant, slot), *fall = ock_secant_fall(secant, slot);
        const double back = cblas_ddot(order, fall, 1, vector, 1) / secant->curvatures[slot];
        cblas_daxpy(order, secant->shares[slot] - back, own, 1, vector, 1);
    }
}
