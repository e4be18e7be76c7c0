#include "kernel/exponential.h"

#include "kernel/vector_math.h"

void OCK_ISA_NAME(ock_exponentials)(size_t count, const double *values, double limit, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = ock_exp(fabs(values[i]) > limit ? copysign(limit, values[i]) : values[i]);
}

ock_extremes OCK_ISA_NAME(ock_extremes_of)(size_t count, const double *values)
{
    double least = INFINITY, most = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    return (ock_extremes){least, most};
}

double OCK_ISA_NAME(ock_sum_of_logs)(size_t count, const double *weights, const double *values)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * log(values[i]);
    return sum;
}

/* The second term restores what rounding took from the sum. */
void OCK_ISA_NAME(ock_logs_of_one_plus)(size_t count, const double *values, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double sum = 1 + values[i];
        out[i] = log(sum) + (values[i] - (sum - 1)) / sum;
    }
}
