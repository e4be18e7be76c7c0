#include "kernel/exponential.h"

void OCK_ISA_NAME(ock_exponentials)(size_t count, const double *values, double limit, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = ock_exp(fabs(values[i]) > limit ? copysign(limit, values[i]) : values[i]);
}
