#include "kernel/columns.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif
#include <math.h>
#include <stdint.h>

typedef struct {
    double weight, first, second;
} power_sums;

/* Inlined, so that the loop is vectorised once with weights and once without. */
OCK_INLINE power_sums sum_powers(size_t count, const double *values, const double *weights,
                                 double origin)
{
    double weight = 0, first = 0, second = 0;
#pragma omp simd reduction(+ : weight, first, second)
    for (size_t i = 0; i < count; i++) {
        const double offset = values[i] - origin, given = weights ? weights[i] : 1;
        const double w = isnan(offset) ? 0 : given, d = isnan(offset) ? 0 : offset;
        weight += w;
        first += w * d;
        second += w * d * d;
    }
    return (power_sums){weight, first, second};
}

static power_sums sums_about(size_t count, const double *values, const double *weights,
                             double origin)
{
    return weights ? sum_powers(count, values, weights, origin)
                   : sum_powers(count, values, NULL, origin);
}

/* Sums about the first value, and again about the mean if that cancelled more than six bits. */
static ock_moments moments(size_t count, const double *values, const double *weights)
{
    size_t present = 0;
    while (present < count && isnan(values[present]))
        present++;
    if (present == count)
        return (ock_moments){0};
    double origin = values[present];
    power_sums sums = sums_about(count, values, weights, origin);
    if (sums.first * sums.first / sums.weight > sums.second * (63.0 / 64)) {
        origin += sums.first / sums.weight;
        sums = sums_about(count, values, weights, origin);
    }
    const double shift = sums.first / sums.weight;
    ock_moments found = {origin + shift, sums.second - shift * sums.first, sums.weight};
    found.squares = ock_is_constant(found) ? 0 : found.squares;
    return found;
}

static void standardise(size_t count, const double *values, double centre, double scale,
                        const double *factors, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double scaled = (values[i] - centre) * scale;
        out[i] = isnan(scaled) ? 0 : scaled;
    }
    for (size_t i = 0; factors && i < count; i++)
        out[i] *= factors[i];
}

static void accumulate(size_t count, const double *values, double centre, double slope,
                       double *sums)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double offset = values[i] - centre;
        sums[i] += slope * (isnan(offset) ? 0 : offset);
    }
}

static inline double present_offset(double value, double centre)
{
    const double offset = value - centre;
    return isnan(offset) ? 0 : offset;
}

/* Two sums at once hide the latency of each. */
static double product(size_t count, const double *values, double centre, const double *vector)
{
    const size_t half = count / 2;
    double front = 0,
           back = count % 2 ? present_offset(values[count - 1], centre) * vector[count - 1] : 0;
#pragma omp simd reduction(+ : front, back)
    for (size_t i = 0; i < half; i++) {
        front += present_offset(values[i], centre) * vector[i];
        back += present_offset(values[half + i], centre) * vector[half + i];
    }
    return front + back;
}

static size_t list_up_to(size_t count, const double *values, double limit, size_t *list)
{
    size_t listed = 0, i = 0;
#ifdef __AVX2__
    for (; i + 64 <= count; i += 64) {
        uint64_t mask = 0;
#pragma GCC unroll 16
        for (size_t t = 0; t < 64; t += 4)
            mask |= (uint64_t)_mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(values + i + t),
                                                               _mm256_set1_pd(limit), _CMP_LE_OQ))
                    << t;
        for (; mask; mask &= mask - 1)
            list[listed++] = i + (size_t)__builtin_ctzll(mask);
    }
#endif
    for (; i < count; i++) {
        list[listed] = i;
        listed += values[i] <= limit;
    }
    return listed;
}

const ock_column_kernels OCK_ISA_NAME(ock_columns) = {moments, standardise, accumulate, product,
                                                      list_up_to};
